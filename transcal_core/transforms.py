"""The maps from logits to probabilities that a calibrator can hold."""

from dataclasses import dataclass

from transcal_core.arrays import Floats
from transcal_core.softmax import softmax


@dataclass(frozen=True)
class Temperature:
    """softmax(z / T). It changes no prediction."""

    temperature: float

    def __call__(self, logits: Floats) -> Floats:
        return softmax(logits, self.temperature)


Transform = Temperature
