"""A sample of target labels, from a person's answers or drawn from the data's own labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from transcal_core.base.arrays import Ints
from transcal_core.base.errors import InputError
from transcal_core.base.notices import Notice
from transcal_core.base.spreadsheet import spreadsheet_safe
from transcal_core.data.class_patterns import class_patterns
from transcal_core.data.label_alignment import alignment_notices
from transcal_core.data.labels import NONE_OF_THESE_TEXT, UNKNOWN_LABEL, label_positions
from transcal_core.data.shift_data import ShiftData
from transcal_core.data.target_labels import TargetLabels
from transcal_core.data.user_array import UserArray, number, quoted

# How many rows to offer for labelling when the verdict asks for no particular number.
SAMPLE_ROWS = 50


def from_mapping(data: ShiftData, labelled: Mapping[int, object]) -> TargetLabels:
    """Check labels given by row. See `checked_sample` for how a label may be written."""
    if not hasattr(labelled, "items"):
        raise InputError("labelled_rows must map each row's position to its label, as {17: 'cat'}.")
    pairs = [(str(row), "" if label is None else str(label)) for row, label in labelled.items()]
    labels = np.array([label for _, label in pairs], dtype=object)
    answers = UserArray(labels, "labelled_rows", lambda at: f"entry {at + 1}")
    numbered = any(number(name) is not None for name in data.class_names)
    return checked_sample(data, [row for row, _ in pairs], answers, numbered)


def from_answers(data: ShiftData, answers: Mapping[int, int]) -> TargetLabels:
    """Pair rows with class positions, in the order of labelling, and check that they line up."""
    rows, labels = np.array(list(answers)), np.array(list(answers.values()))
    return TargetLabels(rows, labels, alignment_notices(data, rows, labels))


def draw_from_known(data: ShiftData, size: int, seed: int = 0) -> TargetLabels:
    """Draw at random from the data's own target labels; all of them if there are fewer."""
    known = TargetLabels.of(data).representative
    if not known:
        raise InputError(
            "This data has no complete or random target labels to draw from. Label a sample."
        )
    picked = shuffled(np.arange(len(known)), size, seed)
    return TargetLabels(known.rows[picked], known.labels[picked])


def shuffled(rows: Ints, size: int, seed: int) -> Ints:
    if size < 1:
        raise InputError(f"A sample cannot have {size} rows. Ask for at least one.")
    return np.random.default_rng(seed).permutation(rows)[:size]


def checked_sample(
    data: ShiftData, row_texts: Sequence[str], labels: UserArray, names_first: bool = True
) -> TargetLabels:
    """Pair rows with class positions, without the rows whose label is blank.

    A label is a class name, a number as in the source labels, or "none of these". With
    `names_first`, a number that can be read as a name, as 1 for "class 1", is read so.
    """
    sample: dict[int, int] = {}
    unclear = 0
    for at, label in enumerate(_class_positions(data, labels, names_first).tolist()):
        if label == UNKNOWN_LABEL:
            unclear += str(labels.values[at]).strip().casefold() == "none"
            continue
        row = row_position(row_texts[at], len(data.target_logits))
        if row is None:
            raise InputError(
                f"{labels.at(at)}: {quoted(row_texts[at])} is not a target row. They are numbered "
                f"0 to {len(data.target_logits) - 1}; check that the sample is for this data."
            )
        if sample.setdefault(row, label) != label:
            raise InputError(f"{labels.at(at)}: row {row} has two different labels. Keep one.")
    if not sample:
        raise InputError(f"{labels.where} holds no labels. Give the true class of each row.")
    found = from_answers(data, sample)
    if not unclear:
        return found
    skipped = Notice(
        "labels-none-skipped",
        f"The label 'none' counts as a blank, so it is skipped ({unclear:,} in all).",
        f"For a row that belongs to no class, write '{NONE_OF_THESE_TEXT}'.",
    )
    return replace(found, notices=(*found.notices, skipped))


def _class_positions(data: ShiftData, labels: UserArray, names_first: bool) -> Ints:
    # A name such as "-ve" is listed on the sheet with an apostrophe, and may come back so.
    names = {spreadsheet_safe(name): name for name in data.class_names}
    names |= {name: name for name in data.class_names}
    names |= _headers_as_classes(
        sorted(set(map(str, labels.values)) - set(names)), data.class_names
    )
    texts = np.array([names.get(text, text) for text in labels.values], dtype=object)

    def is_name(text: str) -> bool:
        try:
            one = replace(labels, values=np.array([text], dtype=object))
            return bool(label_positions(one, data.class_names, "names")[0] >= 0)
        except InputError:
            return False

    numbers = {text for text in texts if number(str(text).replace(",", ".")) is not None}
    # Numbers are all names or all positions, never some of each.
    by_name = names_first and (not numbers - {"-1"} or any(map(is_name, numbers)))
    schema = replace(data.schema, label_kind="names") if by_name else data.schema
    return schema.read_labels(replace(labels, values=texts))


def _headers_as_classes(answers: list[str], classes: tuple[str, ...]) -> dict[str, str]:
    """Sheets that are in use name some classes as their score columns do, such as `.pred_cat`."""
    mentioned = [name for name in classes if any(name in answer for answer in answers)]
    worded = [answer for answer in answers if number(answer) is None]
    return {
        worded[at]: name
        for pattern in class_patterns(worded, mentioned)[:1]
        for at, name in pattern.items()
        if name in classes
    }


def row_position(text: str, rows: int) -> int | None:
    """Read a row number; a spreadsheet may have given it decimals or grouped its thousands."""
    digits = text.strip().lstrip("'")
    if re.fullmatch(r"[1-9]\d{0,2}([,.'’\s]\d{3})+", digits) and not digits.endswith(".000"):
        digits = re.sub(r"\D", "", digits)
    value = number(digits.replace(",", "."))
    return int(value) if value is not None and value.is_integer() and 0 <= value < rows else None
