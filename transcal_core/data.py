"""`ShiftData`: a model's outputs on a labelled source domain and on a target domain."""

import hashlib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from transcal_core.arrays import Floats, Ints
from transcal_core.notices import Notice

if TYPE_CHECKING:
    import pandas as pd

UNKNOWN_LABEL = -1


@dataclass(frozen=True, eq=False, repr=False)
class ShiftData:
    """Checked arrays. Build one with `load` or `from_arrays`.

    Logits are (rows, classes), float32 or float64, with -inf for a masked class. Features are
    (rows, features) and finite. Labels are class positions; an unknown target label is -1, and
    `target_labels` is None when none is known.
    """

    source_val_logits: Floats
    source_val_labels: Ints
    target_logits: Floats
    class_names: tuple[str, ...]
    source_train_logits: Floats | None = None
    source_train_labels: Ints | None = None
    source_train_features: Floats | None = None
    source_val_features: Floats | None = None
    target_features: Floats | None = None
    target_labels: Ints | None = None
    target_dropout_logits: Floats | None = None
    """Shape (passes, rows, classes)."""
    source_val_weights: Floats | None = None
    target_columns: "pd.DataFrame | None" = None
    """The user's ids and other extra columns, one row a target row."""
    id_column: str | None = None
    name: str = "data"
    notices: tuple[Notice, ...] = ()

    @classmethod
    def from_arrays(cls, **arrays: Any) -> "ShiftData":
        """Build from arrays named as the attributes are."""
        names = arrays.pop("class_names", None)
        given: dict[str, Any] = {k: np.asarray(v) for k, v in arrays.items() if v is not None}
        for key, value in given.items():
            if value.dtype == np.float16:
                given[key] = value.astype(np.float32)
        names = range(given["target_logits"].shape[1]) if names is None else names
        return cls(class_names=tuple(str(name) for name in names), **given)

    @property
    def n_classes(self) -> int:
        return len(self.class_names)

    def without_target_labels(self) -> "ShiftData":
        """Return the same data, sharing its arrays, with no target labels."""
        return self if self.target_labels is None else replace(self, target_labels=None)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the arrays and class names; the file's name and format do not count."""
        digest = hashlib.sha256(repr(self.class_names).encode())
        for field in fields(self):
            array = getattr(self, field.name)
            if isinstance(array, np.ndarray):
                digest.update(f"{field.name}{array.shape}{array.dtype.str}".encode())
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()
