"""Numbers from text, however a locale or a spreadsheet spelled them."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from transcal_core.base.errors import InputError, role_option
from transcal_core.data.names import MISSING
from transcal_core.data.user_array import quoted

_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_TIDYING = (
    (r"^[\s\pZ']+|[\s\pZ]+$", ""),
    (r'^="(.*)"$|^(?:tensor|np\.float\d+)\((.*)\)$', r"\1\2"),
    (r"[−–]", "-"),
    (r"∞", "inf"),
    (r"(?i)^true$", "1"),
    (r"(?i)^false$", "0"),
    (r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2"),
    (r"(\d)[\pZ'’](\d{3}\b)", r"\1\2"),
    (r"\pZ?%$", "e-2"),
)


def _matches(cells: Any, pattern: str) -> Any:
    return pc.fill_null(pc.match_substring_regex(cells, pattern), False)


def _first(mask: Any) -> int:
    return int(pc.index(mask, True).as_py())


def _with_points(cells: Any, place: Callable[[int], str], decimal_comma: bool) -> Any:
    """Settle commas and points. 1,234 is read as the cells around it show, or refused."""
    if not pc.any(pc.match_substring(cells, ",")).as_py():
        return cells
    open_cases, clear, grouped = {}, {}, {}
    for mark, other in (",.", ".,"):
        # The mark is decimal if it comes last, once, and cannot be grouping thousands.
        open_cases[mark] = _matches(cells, rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")
        grouped[mark] = _matches(cells, rf"^[-+]?[1-9]\d{{0,2}}([{other}]\d{{3}})+[{mark}]\d+$")
        simple = _matches(cells, rf"^[-+]?\d*[{mark}]\d+([eE][-+]?\d+)*$")
        clear[mark] = pc.or_(grouped[mark], pc.and_not(simple, open_cases[mark]))
    seen = {mark: pc.any(clear[mark]).as_py() for mark in ",."}
    decimal = "," if not seen["."] and (seen[","] or decimal_comma) else None
    decimal = "." if seen["."] and not seen[","] else decimal
    for mark in ",.":
        thousands = decimal is not None and pc.any(grouped[decimal]).as_py()
        if mark != decimal and not thousands and (at := _first(open_cases[mark])) >= 0:
            raise InputError(
                f"{place(at)}: in {quoted(cells[at].as_py())}, the {mark!r} could mark decimals or "
                "thousands. Write all numbers with one decimal mark and no thousands separators."
            )
    comma = pc.or_(clear[","], pc.or_(*open_cases.values())) if decimal == "," else clear[","]
    point = pc.or_(grouped["."], open_cases[","])
    as_comma = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
    return pc.if_else(
        comma, as_comma, pc.if_else(point, pc.replace_substring(cells, ",", ""), cells)
    )


def parse_numbers(cells: Any, place: Callable[[int], str], decimal_comma: bool = False) -> Any:
    """Return Arrow text as Arrow float64, null where blank. `place` names a cell by its index."""
    tidy = cells
    # Each step costs more than the one before, and most files need none.
    for step in ("plain", "locale", "spelling"):
        if step == "spelling":
            tidy = cells
            for pattern, replacement in _TIDYING:
                tidy = pc.replace_substring_regex(tidy, pattern, replacement)
        if step != "plain":
            tidy = pc.utf8_trim_whitespace(tidy)
            tidy = pc.if_else(pc.is_in(pc.ascii_lower(tidy), pa.array(sorted(MISSING))), None, tidy)
            tidy = _with_points(tidy, place, decimal_comma)
        # A failing cast is slow on many cells, so try a few first.
        try:
            pc.cast(tidy[:64], pa.float64())
            return pc.cast(tidy, pa.float64())
        except pa.ArrowInvalid:
            continue
    at = max(0, _first(pc.and_not(pc.is_valid(tidy), _matches(tidy, _PLAIN))))
    extra = role_option("COLUMN", "extra")
    raise InputError(
        f"{place(at)}: {quoted(cells[at].as_py())} is not a number. Correct it, or if the column "
        f"holds neither scores nor features, say so with {extra}.",
        extra,
    )
