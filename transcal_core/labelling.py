"""A random sample of target rows: out as a sheet to label, and back as a `LabelSample`.

Rows are counted from 0, in the order of the target data.
"""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from transcal_core.arrays import Ints
from transcal_core.data import ShiftData
from transcal_core.errors import InputError

# How many rows to offer for labelling when the verdict asks for no particular number.
SAMPLE_ROWS = 50


@dataclass(frozen=True, eq=False)
class LabelSample:
    """Positions of distinct target rows, and the position of each one's true class."""

    rows: Ints
    labels: Ints


def sample_to_label(data: ShiftData, size: int, seed: int = 0) -> bytes:
    """Return a CSV of random target rows: `row`, the user's `id` if any, and a blank `label`.

    The order is random too, so a sheet labelled part of the way down is still a fair sample, and
    a larger sheet with the same seed begins with the smaller one.
    """
    from transcal_core.io.label_sheet import target_ids
    from transcal_core.io.writers import spreadsheet_safe

    rows = _shuffled(np.arange(len(data.target_logits)), size, seed)
    columns: dict[str, list[int] | list[str]] = {"row": rows.tolist()}
    if (ids := target_ids(data)) is not None:
        columns["id"] = [spreadsheet_safe(ids[row]) for row in rows]
    columns["label"] = [""] * len(rows)
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    # Without a byte-order mark Excel garbles ids that are not ASCII.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def read_labels(data: ShiftData, content: bytes, name: str) -> LabelSample:
    """Read a filled-in sheet, as CSV or .xlsx. Rows left blank are skipped."""
    from transcal_core.io.label_sheet import read_label_sheet

    return LabelSample(*read_label_sheet(data, content, name))


def from_mapping(data: ShiftData, labelled: Mapping[int, object]) -> LabelSample:
    """Check labels given by row. Each is a class name, or a number as in the source labels."""
    from transcal_core.io.given import Given, number
    from transcal_core.io.label_sheet import checked_sample

    if not hasattr(labelled, "items"):
        raise InputError("labelled_rows must map each row's position to its label, as {17: 'cat'}.")
    pairs = [(str(row), "" if label is None else str(label)) for row, label in labelled.items()]
    labels = np.array([label for _, label in pairs], dtype=object)
    given = Given(labels, "labelled_rows", lambda at: f"entry {at + 1}")
    kind = "from-1" if any(note.code == "labels-from-one" for note in data.notices) else "from-0"
    if any(number(name) is not None for name in data.class_names):
        kind = "names"
    return LabelSample(*checked_sample(data, [row for row, _ in pairs], given, kind))


def draw_from_known(data: ShiftData, size: int, seed: int = 0) -> LabelSample:
    """Draw at random from the data's own target labels; all of them if there are fewer."""
    if data.target_labels is None:
        raise InputError("This data has no target labels to draw from. Label a sample instead.")
    rows = _shuffled(np.flatnonzero(data.target_labels >= 0), size, seed)
    return LabelSample(rows, data.target_labels[rows])


def _shuffled(rows: Ints, size: int, seed: int) -> Ints:
    if size < 1:
        raise InputError(f"A sample cannot have {size} rows. Ask for at least one.")
    return np.random.default_rng(seed).permutation(rows)[:size]
