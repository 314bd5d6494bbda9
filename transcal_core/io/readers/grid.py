"""A grid of text, from CSV or a sheet: find the header, and keep the rows of data under it."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from statistics import median_high
from typing import Any

import numpy as np
import pyarrow.compute as pc

from transcal_core.base.arrays import Bools
from transcal_core.base.errors import InputError
from transcal_core.base.notices import Notice
from transcal_core.data.columns import group_columns
from transcal_core.data.names import MISSING
from transcal_core.data.tables.cells import is_text
from transcal_core.data.tables.table import Table
from transcal_core.io.readers.contents import ReadContext

Row = tuple[int, list[str]]
"""A row's position in the grid, and its cells."""
SAMPLE_ROWS = 80
_NUMBER = re.compile(r"[-+−]?(\d*[.,]?\d+\.?(e[-+]?\d+)?|inf)|\[[-+\d\s.,e]+\]", re.IGNORECASE)
# What stands where a number failed. A row of these is bad data, not a title or a comment.
_FAILED = MISSING | {"#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
_MOST_BLANK_ROWS = 1 << 20


@dataclass(frozen=True)
class Header:
    """Where a table starts. `names` is None if it has no header row."""

    names: tuple[str, ...] | None
    first_row: int
    width: int
    known: int = 0
    """How many of the names say a role."""
    titles: int = 0
    """How many filled rows stand above it."""


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _numbers(cells: Sequence[str]) -> list[str]:
    texts = [text for cell in cells if (text := cell.strip())]
    if all(text.casefold() in _FAILED for text in texts):
        return texts
    return [text for text in texts if _NUMBER.fullmatch(text)]


def _is_comment(cell: str) -> bool:
    return cell.startswith("#") and cell.strip().casefold() not in _FAILED


def _cleaned(cells: Sequence[str]) -> tuple[str, ...]:
    headers = [cell.strip().lstrip("\ufeff") for cell in cells]
    # numpy.savetxt writes its header as a comment.
    return (re.sub(r"^#\s*(?=\S)", "", headers[0]), *headers[1:])


def _counts_up(cells: Sequence[str], following: Sequence[str]) -> bool:
    """Say whether a row is the header 0, 1, 2... that pandas gives an array."""
    texts = [cell.strip() for cell in cells]
    if texts == ["", "0"]:
        return True
    indexed = texts[:1] == [""]
    counting = texts[indexed:] == list(map(str, range(len(texts) - indexed)))
    whole = all(cell.strip().lstrip("-").isdigit() for cell in following)
    return counting and (not whole or len(texts) > 2) and bool(following)


def _names_classes(cells: Sequence[str], following: Sequence[str]) -> bool:
    """Say whether a row is a header such as 101, 102, other, above fractions."""
    pairs = [(cell.strip(), under.strip()) for cell, under in zip(cells, following, strict=False)]
    over_numbers = [(cell, under) for cell, under in pairs if _NUMBER.fullmatch(under)]
    words = [cell for cell, _ in over_numbers if cell and not _numbers([cell])]
    digits = [under for cell, under in over_numbers if cell.isdigit()]
    whole = all(map(str.isdigit, _numbers(cells))) and len(set(cells)) == len(cells)
    return whole and bool(words) and any(not under.isdigit() for under in digits)


def find_header(sample: Sequence[Row], expected: Set[str] = frozenset()) -> Header | None:
    """Find the header among the first rows, below any titles.

    Return None if all rows are blank, or if none has all of the `expected` names.
    """
    rows = [row for row in sample if filled(row[1])]
    for index, (line, cells) in enumerate(rows if expected else ()):
        if expected <= {name.casefold() for name in _cleaned(cells)}:
            return Header(_cleaned(cells), line + 1, len(cells), len(expected), index)
    if expected or not rows:
        return None
    typical = median_high(filled(cells) for _, cells in rows[len(rows) // 2 :])
    candidates: list[Header] = []
    first_numbers = None
    for index, (line, cells) in enumerate(rows):
        if filled(cells) < max(min(2, typical), typical / 2) and cells != ["", "0"]:
            continue
        numbers = _numbers(cells)
        following = rows[index + 1][1] if index + 1 < len(rows) else []
        if first_numbers is None and _names_classes(cells, following):
            numbers = []
        headed = first_numbers is not None or any(each.known for each in candidates)
        if not headed and _counts_up(cells, following):
            return Header(_cleaned(cells), line + 1, len(cells), titles=index)
        if numbers and first_numbers is None:
            first_numbers = index
        if any(not text.isdigit() for text in numbers) and len(numbers) >= filled(cells) / 3:
            break
        headers = _cleaned(cells)
        groups = group_columns(headers) if len(numbers) < len(cells) else []
        known = sum(len(group.positions) for group in groups if group.role)
        if known or not numbers:
            candidates.append(Header(headers, line + 1, len(cells), known, index))
    best = max(candidates, key=lambda each: each.known, default=None)
    if best and best.known and (typical > 1 or first_numbers is not None or not best.titles):
        return best
    above = [c for c in candidates if first_numbers is not None and c.titles < first_numbers]
    if above:
        return above[-1]
    # Without a header, only comments and rows without any number can be titles.
    start = next(
        (
            index
            for index, (_, cells) in enumerate(rows)
            if not _is_comment(cells[0]) and (_numbers(cells) or filled(cells) >= typical)
        ),
        0,
    )
    width = max(len(cells) for _, cells in rows[start : start + 1])
    return Header(None, rows[start][0] if start or width > 1 else 0, width, titles=start)


def under_header(
    body: Table, header: Header, context: ReadContext, after_gap: Sequence[bool] | None = None
) -> Table:
    """Return the rows below the header, without blank ones, comments, notes and repeated headers.

    `after_gap` marks the rows that follow a blank one, if `body` has lost its blank rows.
    """
    counts, width = np.zeros(body.rows, np.int32), header.width
    for at, column in enumerate(body.columns):
        counts += (has_text := _has_text(column))
        if at >= width and has_text.any():
            raise InputError(
                f"{body.where}, {body.row_name(int(has_text.argmax()))} has {at + 1} cells where "
                f"the table has {width}. Head every column."
            )
    blank = counts == 0
    if blank.sum() > _MOST_BLANK_ROWS:
        raise InputError(f"{body.where} has over a million blank lines. Remove them.")
    gaps = np.r_[False, blank][:-1] if after_gap is None else np.array(after_gap, bool)
    notes = _notes(body, header, counts, gaps)
    # In a lone column, a blank line is a blank value, unless only blank lines follow.
    inside = np.arange(body.rows) < np.flatnonzero(~blank & ~notes).max(initial=-1)
    dropped = notes | (blank & ~(inside & (width == 1)))
    _tell_what_is_skipped(body, header, np.flatnonzero(dropped & (notes | inside)), context)
    table = body.select(range(width), np.flatnonzero(~dropped) if dropped.any() else slice(None))
    return replace(table, headers=header.names)


def _has_text(column: Any) -> Bools:
    if not is_text(column.type):
        return _marks(pc.is_valid(column))
    return _marks(pc.and_not(pc.greater(pc.binary_length(column), 0), pc.ascii_is_space(column)))


def _marks(mask: Any) -> Bools:
    marks: Bools = mask.to_numpy(zero_copy_only=False)
    return marks


def _notes(body: Table, header: Header, counts: np.ndarray, after_gap: Bools) -> Bools:
    """Mark comments, notes under the table and repeats of the header."""
    suspect = (counts == 1) & (header.width > 2) & np.logical_or.accumulate(after_gap)
    for column in (column for column in body.columns[:2] if is_text(column.type)):
        suspect |= _marks(pc.starts_with(column, "#"))
    # A table that has columns of numbers cannot repeat its header.
    if header.known and header.names and all(is_text(column.type) for column in body.columns):
        last = max(at for at, name in enumerate(header.names) if name)
        suspect |= _marks(
            pc.equal(pc.ascii_trim_whitespace(body.columns[last]), header.names[last])
        )
    notes, rows = np.zeros(body.rows, bool), np.flatnonzero(suspect)
    some = body.select(range(header.width), rows if len(rows) else slice(0)).columns
    texts = [pc.fill_null(column.cast("string"), "").to_pylist() for column in some]
    for row, cells in zip(rows, zip(*texts, strict=True), strict=True):
        first = next((cell for cell in cells if cell.strip()), "")
        comment = _is_comment(first) and counts[row] < header.width / 2
        lone = counts[row] == 1 and header.width > 2 and not _numbers(cells)
        note = lone and (after_gap[row] or (row > 0 and notes[row - 1]))
        notes[row] = comment or note or _cleaned(cells) == header.names
    return notes


def _tell_what_is_skipped(
    body: Table, header: Header, rows: np.ndarray, context: ReadContext
) -> None:
    messages = []
    if header.names and header.names[0] == "0" and not header.known:
        messages.append("the first row counts from 0, so it is read as a header")
    if header.titles:
        messages.append(f"{header.titles} line(s) above the table are read as titles")
    if len(rows):
        shown = ", ".join(body.row_name(int(row)) for row in rows[:6]) + ", ..." * (len(rows) > 6)
        messages.append(f"blank rows, notes or repeated headers are skipped ({shown})")
    for message in messages:
        context.notices.append(Notice("lines-skipped", f"{body.where}: {message}.", level="info"))
