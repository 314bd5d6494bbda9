"""The sheet of target rows to label, as it comes back from a spreadsheet."""

import io
import math
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from transcal_core.arrays import Ints
from transcal_core.data import ShiftData
from transcal_core.errors import InputError
from transcal_core.io.contents import Reading, Table
from transcal_core.io.formats import format_of
from transcal_core.io.given import Given, number, quoted
from transcal_core.io.labels import read_labels
from transcal_core.io.limits import Budget
from transcal_core.io.names import TARGET
from transcal_core.io.read_csv import read_csv
from transcal_core.io.sources import File, printable, reading


def target_ids(data: ShiftData) -> list[str] | None:
    """Return the user's id of each target row as text, if there are ids."""
    if data.id_column is None or data.target_columns is None:
        return None
    ids: list[str] = data.target_columns[data.id_column].astype("string").fillna("").tolist()
    return ids


def read_label_sheet(data: ShiftData, content: bytes, name: str) -> tuple[Ints, Ints]:
    """Return the labelled rows and their class positions."""
    table, columns = _find_table(content, printable(name))
    given = Given(np.array(columns["label"], dtype=object), table.where, table.row_name)
    if (ids := target_ids(data)) is not None and "id" in columns:
        _check_ids(ids, columns["row"], columns["id"], given)
    return checked_sample(data, columns["row"], given, "names")


def checked_sample(
    data: ShiftData, row_texts: Sequence[str], labels: Given, kind: str
) -> tuple[Ints, Ints]:
    """Pair rows with class positions, without the rows whose label is blank."""
    found: dict[str, Ints] = {}
    if len(row_texts):
        found, _, _ = read_labels(
            {TARGET: labels},
            data.class_names,
            data.source_val_logits[:1],
            names_first=True,
            kind=kind,
        )
    if TARGET not in found:
        raise InputError(f"{labels.where} holds no labels. Give the true class of each row.")
    sample: dict[int, int] = {}
    for at, label in enumerate(found[TARGET].tolist()):
        if label < 0:
            continue
        row = _position(row_texts[at], len(data.target_logits))
        if row is None:
            raise InputError(
                f"{labels.at(at)}: {quoted(row_texts[at])} is not a target row. They are numbered "
                f"0 to {len(data.target_logits) - 1}; check that the sample is for this data."
            )
        if sample.setdefault(row, label) != label:
            raise InputError(f"{labels.at(at)}: row {row} has two different labels. Keep one.")
    return np.array(list(sample)), np.array(list(sample.values()))


def _position(text: str, rows: int) -> int | None:
    """Read a row number; a spreadsheet may have given it decimals or grouped its thousands."""
    digits = text.strip().lstrip("'")
    if re.fullmatch(r"[1-9]\d{0,2}([,.'’\s]\d{3})+", digits) and not digits.endswith(".000"):
        digits = re.sub(r"\D", "", digits)
    value = number(digits.replace(",", "."))
    return int(value) if value is not None and value.is_integer() and 0 <= value < rows else None


def _find_table(content: bytes, name: str) -> tuple[Table, dict[str, list[str]]]:
    file, context = File(name, len(content), partial(io.BytesIO, content)), Reading(Budget())
    tables = []
    with reading(name):
        kind = format_of(file, context.budget)
        if kind == "xlsx":
            from transcal_core.io.read_xlsx import read_xlsx

            tables = read_xlsx(file, context)
        elif kind == "text":
            tables = [read_csv(file, context)]
    for table in tables:
        headers = [header.strip().casefold() for header in table.headers or ()]
        if "row" in headers and "label" in headers:
            wanted = [header for header in ("row", "id", "label") if header in headers]
            if twice := [header for header in wanted if headers.count(header) > 1]:
                raise InputError(f"{table.where} has two columns headed {twice[0]!r}. Keep one.")
            return table, {h: table.columns[headers.index(h)].to_pylist() for h in wanted}
    raise InputError(
        f"{name} has no columns headed 'row' and 'label'. Fill in the sample that you downloaded, "
        "keep its header, and save it as CSV or .xlsx."
    )


def _check_ids(ids: list[str], rows: list[str], theirs: list[str], labels: Given) -> None:
    """Refuse a sheet made for other data, or one whose columns were sorted apart.

    Spreadsheets rewrite ids that look like numbers or dates, so a few strange ones pass.
    """
    known, strange = set(ids), []
    for at, (text, cell) in enumerate(zip(rows, theirs, strict=True)):
        row = _position(text, len(ids))
        if row is not None and cell.strip() and not _same_id(ids[row], cell):
            strange.append((at, row, cell))
    misplaced = [entry for entry in strange if entry[2] in known]
    if misplaced or len(strange) > len(rows) / 2:
        at, row, cell = (misplaced or strange)[0]
        raise InputError(
            f"{labels.at(at)}: the id is {quoted(cell)}, but target row {row} has the id "
            f"{quoted(ids[row])}. Use the sample made for this data; if a spreadsheet only "
            "rewrote the ids, delete that column."
        )


def _same_id(ours: str, theirs: str) -> bool:
    ours, theirs = (text.strip().lstrip("'").strip().casefold() for text in (ours, theirs))
    left, right = number(ours), number(theirs.replace(",", "."))
    if left is None or right is None:
        return ours == theirs
    # A long number comes back as 1.23457E+17.
    return left == right or ("e" in theirs and math.isclose(left, right, rel_tol=1e-2))
