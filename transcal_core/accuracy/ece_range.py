"""The range of ECE that follows from the interval for accuracy."""

from transcal_core.accuracy.assessment import Assessment
from transcal_core.arrays import Floats
from transcal_core.metrics import noise_floor


def ece_range(confidence: Floats, assessment: Assessment) -> tuple[float, float]:
    """Return the lowest and highest plausible ECE of target confidences, shape (rows,)."""
    mean, (low, high) = float(confidence.mean()), assessment.interval
    nearest, farthest = max(low - mean, mean - high, 0.0), max(mean - low, high - mean)
    return nearest, max(farthest, noise_floor(confidence))
