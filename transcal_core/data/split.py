"""The checked rows of one split or batch."""

from dataclasses import dataclass, replace
from typing import Any

from transcal_core.base.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Split:
    """Checked values, one row a case, with classes in the schema's order."""

    logits: Floats
    labels: Ints | None = None
    """Class positions; -1 is unknown."""
    features: Any = None
    """A matrix, or a DataFrame of the user's own columns."""
    passes: Floats | None = None
    """Dropout logits, with shape (rows, passes, classes)."""
    columns: Any = None
    """A DataFrame of the ids and the extra columns."""
    id_column: str | None = None

    def take(self, rows: Ints | Bools | slice) -> "Split":
        def some(values: Any) -> Any:
            if hasattr(values, "iloc"):
                return values.iloc[rows].reset_index(drop=True)
            return values[rows] if hasattr(values, "shape") else values

        return replace(self, **{name: some(values) for name, values in vars(self).items()})

    def arguments(self, split: str) -> dict[str, Any]:
        """Return these rows as one split's keywords of `ShiftData.from_arrays`."""
        kinds = {"logits": self.logits, "labels": self.labels, "features": self.features}
        if self.passes is not None:
            kinds["dropout_logits"] = self.passes.swapaxes(0, 1)
        return {f"{split}_{kind}": values for kind, values in kinds.items()}
