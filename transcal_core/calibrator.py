"""A fitted calibrator."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from transcal_core.arrays import Floats
from transcal_core.notices import Notice
from transcal_core.transforms import Temperature, Transform


@dataclass(frozen=True, eq=False)
class Calibrator:
    """What `calibrate` returns. An attribute that does not apply to the method is None."""

    method: str
    transform: Transform
    class_names_: tuple[str, ...]
    lambda_: float | None = None
    estimated_accuracy_: float | None = None
    accuracy_interval_: tuple[float, float] | None = None
    notices_: tuple[Notice, ...] = ()

    @property
    def temperature_(self) -> float | None:
        return self.transform.temperature if isinstance(self.transform, Temperature) else None

    def predict_proba(self, logits: ArrayLike) -> Floats:
        """Return calibrated probabilities for logits of shape (rows, classes)."""
        return self.transform(np.asarray(logits, dtype=np.float64))
