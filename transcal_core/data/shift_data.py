"""`ShiftData`: a model's outputs on a labelled source domain and on a target domain."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from transcal_core.base.arrays import Floats, Ints
from transcal_core.base.display import Displayed
from transcal_core.base.errors import InputError
from transcal_core.base.notices import Notice, merge_notices
from transcal_core.base.softmax import top_confidence
from transcal_core.data.answers import as_answers, confidences_of
from transcal_core.data.checking import checked_fields
from transcal_core.data.names import TARGET, TRAIN, VAL
from transcal_core.data.schema import Schema
from transcal_core.data.split import Split
from transcal_core.data.target_columns import checked_columns, shared_columns

if TYPE_CHECKING:
    import pandas as pd

    FeaturesLike: TypeAlias = ArrayLike | pd.DataFrame | Mapping[str, ArrayLike]


@dataclass(frozen=True, eq=False, repr=False)
class ShiftData(Displayed):
    """Checked arrays. Build one with `load` or `from_arrays`.

    Logits are (rows, classes), float32 or float64, with -inf for a masked class. Features are
    (rows, features) and finite. Labels are class positions; a target label is -1 if it is unknown
    and -2 if the row belongs to no class, and `target_labels` is None when none is known.

    If `has_answers`, a row of logits holds the log of its confidence under its answer, and -inf
    under the classes that have no score. The last class is then "(no class)".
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
    feature_names: tuple[str, ...] = ()
    """The user's feature columns, before any encoding; none for an embedding."""
    unused_features: tuple[str, ...] = ()
    """Those of them that were not encoded, such as ids; a notice says why."""
    source_val_raw_features: "pd.DataFrame | None" = None
    target_raw_features: "pd.DataFrame | None" = None
    """Set only where features were encoded; `raw_features` covers both cases."""
    zero_probability: float | None = None
    """If the scores came as probabilities, what one of exactly 0 counts as in the logits."""
    schema: Schema = field(default_factory=Schema)
    """How the user's files or arrays were read."""
    labels_are_random: bool = False
    """Whether the target rows that have a label were drawn at random."""
    source_val_columns: "pd.DataFrame | None" = None
    """The validation rows' values of the extra columns that the target rows have too."""

    def __post_init__(self) -> None:
        ours = {"class_names": self.class_names, "zero_probability": self.zero_probability}
        object.__setattr__(self, "schema", replace(self.schema, **ours))  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return (
            f"ShiftData({self.name!r}: {len(self.source_val_labels):,} validation rows, "
            f"{len(self.target_logits):,} target rows, {len(self.schema.label_names):,} classes)"
        )

    @classmethod
    def from_arrays(
        cls,
        *,
        source_val_logits: ArrayLike | None = None,
        source_val_labels: ArrayLike,
        target_logits: ArrayLike | None = None,
        source_val_predictions: ArrayLike | None = None,
        source_val_confidences: ArrayLike | None = None,
        target_predictions: ArrayLike | None = None,
        target_confidences: ArrayLike | None = None,
        source_train_logits: ArrayLike | None = None,
        source_train_labels: ArrayLike | None = None,
        source_train_features: "FeaturesLike | None" = None,
        source_val_features: "FeaturesLike | None" = None,
        target_features: "FeaturesLike | None" = None,
        target_labels: ArrayLike | None = None,
        target_dropout_logits: ArrayLike | None = None,
        source_val_weights: ArrayLike | None = None,
        class_names: ArrayLike | None = None,
        target_ids: ArrayLike | None = None,
        target_columns: "pd.DataFrame | Mapping[str, ArrayLike] | None" = None,
        source_val_columns: "pd.DataFrame | None" = None,
        name: str = "data",
        score_kind: str | None = None,
        label_kind: str | None = None,
    ) -> "ShiftData":
        """Check and convert arrays, lists, DataFrames or CPU tensors.

        Scores are (rows, classes) or one binary column: logits, log-probabilities or
        probabilities, told apart unless `score_kind` names one. Labels are names, numbers or
        one-hot rows; `label_kind` forces "names", "from-0" or "from-1". Float32 and float64
        logits and features are shared, not copied, so do not change them afterwards.

        Features may be raw columns, in a pandas, Polars or Arrow table or an object array: text
        categories, gaps, booleans, dates and mixed scales are encoded here.

        A model that gives only an answer and one confidence a row takes `*_predictions` and
        `*_confidences`, each (rows,), in place of the logits. For open answers, leave out the
        predictions, and give as labels whether each answer was right.

        >>> from transcal_core import ShiftData
        >>> data = ShiftData.from_arrays(
        ...     source_val_logits=[[2.0, 0.0], [0.0, 1.0]],
        ...     source_val_labels=["cat", "dog"],
        ...     target_logits=[[0.5, 0.2]],
        ...     class_names=["cat", "dog"],
        ... )
        >>> data.source_val_labels
        array([0, 1])
        """
        arrays = {
            "source_val_logits": source_val_logits,
            "source_val_labels": source_val_labels,
            "target_logits": target_logits,
            "source_train_logits": source_train_logits,
            "source_train_labels": source_train_labels,
            "source_train_features": source_train_features,
            "source_val_features": source_val_features,
            "target_features": target_features,
            "target_labels": target_labels,
            "target_dropout_logits": target_dropout_logits,
            "source_val_weights": source_val_weights,
        }
        for split, said, sure in (
            (VAL, source_val_predictions, source_val_confidences),
            (TARGET, target_predictions, target_confidences),
        ):
            if said is None and sure is None:
                continue
            if sure is None or arrays[f"{split}_logits"] is not None:
                raise InputError(
                    f"Give either {split}_logits, or {split}_predictions with {split}_confidences."
                )
            arrays[f"{split}_logits"] = as_answers(said, sure, f"{split}_confidences")
        checked = checked_fields(arrays, class_names, score_kind, label_kind)
        columns = checked_columns(target_ids, target_columns, len(checked["target_logits"]))
        shared = shared_columns(source_val_columns, columns, len(checked["source_val_logits"]))
        return cls(**checked, **columns, name=name, source_val_columns=shared)

    @property
    def n_classes(self) -> int:
        return len(self.class_names)

    @property
    def has_answers(self) -> bool:
        """Whether the model gives an answer and one confidence, and no score for other classes."""
        return self.schema.answers

    def confidence(self, logits: Floats) -> Floats:
        """Return the model's own confidence in its top class, for some rows of this data."""
        return confidences_of(logits) if self.has_answers else top_confidence(logits)

    def raw_features(self) -> "tuple[pd.DataFrame, pd.DataFrame] | None":
        """Return the validation and target values of `feature_names`, or None without them.

        Each column holds numbers, dates or categories, with gaps as missing values.
        """
        if not self.feature_names:
            return None
        if self.source_val_raw_features is not None and self.target_raw_features is not None:
            return self.source_val_raw_features, self.target_raw_features
        if self.source_val_features is None or self.target_features is None:
            return None
        import pandas as pd

        return (
            pd.DataFrame(self.source_val_features, columns=self.feature_names, copy=False),
            pd.DataFrame(self.target_features, columns=self.feature_names, copy=False),
        )

    def numeric_features(self, split: str) -> Floats | None:
        """Return a split's features as later rows will have them, if they are finite numbers."""
        encoded: Floats | None = getattr(self, f"{split}_features")
        return encoded if self.target_raw_features is None else self._raw_numbers.get(split)

    @cached_property
    def _raw_numbers(self) -> dict[str, Floats]:
        frames = {VAL: self.source_val_raw_features, TARGET: self.target_raw_features}
        numbers = {
            split: frame.to_numpy(np.float64, na_value=np.nan)
            for split, frame in frames.items()
            if frame is not None and all(dtype.kind in "fiu" for dtype in frame.dtypes)
        }
        return {split: values for split, values in numbers.items() if np.isfinite(values).all()}

    def split(self, name: str) -> Split:
        """Return the rows of one split, with raw features in place of encoded ones."""
        logits, labels, features = (
            getattr(self, f"{name}_{kind}") for kind in ("logits", "labels", "features")
        )
        if self.source_val_raw_features is not None or self.target_raw_features is not None:
            features = None if name == TRAIN else getattr(self, f"{name}_raw_features")
        elif self.feature_names and features is not None:
            import pandas as pd

            features = pd.DataFrame(features, columns=self.feature_names)
        if name != TARGET:
            return Split(logits, labels, features)
        passes = self.target_dropout_logits
        passes = None if passes is None else passes.swapaxes(0, 1)
        return Split(logits, labels, features, passes, self.target_columns, self.id_column)

    def with_columns_as_features(self) -> "ShiftData":
        """Return the same data with `source_val_columns`, and the target's, as its features."""
        if self.source_val_columns is None or self.target_columns is None:
            return self
        made = ShiftData.from_arrays(
            source_val_logits=self.source_val_logits,
            source_val_labels=self.source_val_labels,
            target_logits=self.target_logits,
            source_val_features=self.source_val_columns,
            target_features=self.target_columns[self.source_val_columns.columns],
            score_kind="logits",
            label_kind="from-0",
        )
        taken = {
            each.name: getattr(made, each.name) for each in fields(self) if "feature" in each.name
        }
        about = (each for each in made.notices if each.code.startswith("feature"))
        return replace(
            self,
            **taken,
            source_val_columns=None,
            notices=merge_notices(self.notices, about),
            schema=replace(self.schema, features=made.feature_names, leaks=made.schema.leaks),
        )

    def declared_random(self) -> "ShiftData":
        """Return the same data, with the word that its labelled target rows are a random sample."""
        return replace(self, labels_are_random=True)

    def without_target_labels(self) -> "ShiftData":
        """Return the same data, sharing its arrays, with no target labels."""
        return self if self.target_labels is None else replace(self, target_labels=None)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the arrays and class names; the file's name and format do not count."""
        digest = hashlib.sha256(repr(self.class_names).encode())
        for each in fields(self):
            array = getattr(self, each.name)
            if isinstance(array, np.ndarray):
                digest.update(f"{each.name}{array.shape}{array.dtype.str}".encode())
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()
