"""How often the cases at or above a threshold are wrong, estimated without labels."""

from dataclasses import dataclass

import numpy as np

from transcal_core.accuracy.assessment import Assessment
from transcal_core.arrays import Floats, sample_rows
from transcal_core.metrics import wilson_interval

_SURE = 1e-6
_SOLVING_ROWS = 20_000


@dataclass(frozen=True)
class BlindShares:
    """The share of errors that fall on rows whatever their confidence, once inputs have moved.

    `likely` sets the estimate and `most` the top of its range; its bottom assumes none.
    """

    likely: float
    most: float


# Chosen by `python -m benchmarks.thresholds`, which says so when they no longer fit.
BLIND_SHARES = BlindShares(likely=0.2, most=0.4)


def sums_from(confidence: Floats, thresholds: Floats, values: Floats | None = None) -> Floats:
    """Sum `values`, or count rows, at or above each of the ascending thresholds."""
    passed = np.searchsorted(thresholds, confidence, side="right")
    totals = np.bincount(passed, values, len(thresholds) + 1).astype(np.float64)
    return totals[::-1].cumsum()[::-1][1:]


def estimated_rates(
    confidence: Floats,
    thresholds: Floats,
    assessment: Assessment,
    blind: BlindShares = BLIND_SHARES,
) -> tuple[Floats, Floats, Floats]:
    """Return the error rate among automated rows, and its low and high ends, for each threshold.

    With every row automated these are one minus the assessment's accuracy and interval.
    """
    rows = np.maximum(sums_from(confidence, thresholds), 1.0)
    if assessment.shift != "inputs":
        blind = BlindShares(0.0, 0.0)

    def rate_if(accuracy: float, blind_share: float) -> Floats:
        wrong = 1.0 - _moved_to(assessment.row_correctness, accuracy)
        ranked = sums_from(confidence, thresholds, wrong) / rows
        return (1.0 - blind_share) * ranked + blind_share * (1.0 - accuracy)

    worst, best = assessment.interval
    rate = rate_if(assessment.accuracy, blind.likely)
    # The interval already allows for luck in the whole; what is left is which rows are automated.
    effective = rows / np.maximum(1.0 - rows / len(confidence), 1e-12)
    low, _ = wilson_interval(np.minimum(rate_if(best, 0.0), rate), effective)
    _, high = wilson_interval(np.maximum(rate_if(worst, blind.most), rate), effective)
    return np.clip(rate, low, high), low, high


def _moved_to(chances: Floats, mean: float) -> Floats:
    """Multiply every row's odds by the one factor that makes the chances average `mean`."""
    from scipy.optimize import brentq

    inner = np.clip(chances, _SURE, 1 - _SURE, dtype=np.float64)
    against = (1.0 - inner) / inner
    sample = against[sample_rows(len(against), _SOLVING_ROWS)]
    goal = min(max(mean, _SURE), 1 - _SURE)
    shift = brentq(lambda s: np.mean(1.0 / (1.0 + sample * np.exp(s))) - goal, -40.0, 40.0)
    moved: Floats = 1.0 / (1.0 + against * np.exp(shift))
    return moved
