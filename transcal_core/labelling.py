"""A random sample of target rows: out as a sheet to label, and back as a `LabelSample`."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from transcal_core.arrays import Ints
from transcal_core.data import ShiftData
from transcal_core.errors import InputError


@dataclass(frozen=True, eq=False)
class LabelSample:
    """Positions of target rows, counted from 0, and the position of each one's true class."""

    rows: Ints
    labels: Ints


def sample_to_label(data: ShiftData, size: int, seed: int = 0) -> bytes:
    """Return a CSV of random target rows with a blank label."""
    rows = np.random.default_rng(seed).permutation(len(data.target_logits))[:size]
    return ("row,label\n" + "".join(f"{row},\n" for row in rows)).encode()


def read_labels(data: ShiftData, content: bytes, name: str) -> LabelSample:
    """Read a filled-in sheet. Rows left blank are skipped."""
    lines = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    return from_mapping(data, {int(x["row"]): x["label"] for x in lines if x["label"]})


def from_mapping(data: ShiftData, labelled: Mapping[int, object]) -> LabelSample:
    """Check labels given by row position."""
    for label in labelled.values():
        if str(label) not in data.class_names:
            raise InputError(f"{label!r} is not a class.")
    labels = [data.class_names.index(str(label)) for label in labelled.values()]
    return LabelSample(np.array(list(labelled)), np.array(labels))


def draw_from_known(data: ShiftData, size: int, seed: int = 0) -> LabelSample:
    """Draw at random from the data's own target labels."""
    if data.target_labels is None:
        raise InputError("This data has no target labels to draw from. Label a sample instead.")
    known = np.flatnonzero(data.target_labels >= 0)
    rows = np.random.default_rng(seed).permutation(known)[:size]
    return LabelSample(rows, data.target_labels[rows])
