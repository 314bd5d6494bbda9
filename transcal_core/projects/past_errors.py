"""Correct a label-free estimate, and its interval, by how far off it was on earlier batches."""

from collections.abc import Mapping, Sequence

import numpy as np

from transcal_core.analysis.metric_table import METRICS
from transcal_core.analysis.quantity import Quantity
from transcal_core.base.intervals import Z
from transcal_core.projects.alerts import sampling_interval

# `python -m benchmarks.late_labels` scores these constants on tables that did not choose them.
# Each batch counts half as much as the next, so the ninth would count for under a hundredth.
_DECAY, BATCHES_USED = 0.5, 8
# An error of zero counts as this many batches, since one batch's error often does not last.
_NO_ERROR = 0.5
# The label-free interval counts as much as this many batches' errors.
_PRIOR_BATCHES = 3.0

Figures = Mapping[str, Quantity]
Past = tuple[Figures, Figures]
"""An earlier batch's label-free estimates, and what its labels then showed."""


def corrected(estimates: Figures, rows: int, past: Sequence[Past]) -> dict[str, Quantity]:
    """Return those estimates that `past`, oldest first, corrects."""
    found = {}
    for name in estimates:
        pairs = [
            (then[name], now[name])
            for then, now in past[-BATCHES_USED:]
            if name in then and name in now and now[name].measured
        ]
        # An ECE is a distance, whose errors do not carry over to another calibrator.
        if pairs and METRICS[name].calibrated is None:
            low, high = sampling_interval(name, estimates, rows)
            found[name] = _corrected(estimates[name], (high - low) / 2, pairs)
    return found


def _corrected(
    estimate: Quantity, sampling: float, pairs: Sequence[tuple[Quantity, Quantity]]
) -> Quantity:
    errors = np.array([now.value - then.value for then, now in pairs])
    noise = np.array([np.ptp(now.interval) / (2 * Z) for _, now in pairs]) ** 2

    def bias(known: int) -> float:
        """Return the weighted mean of the first errors, less what sampling explains."""
        if not known:
            return 0.0
        recency = _DECAY ** np.arange(known)[::-1]
        weights = recency / (noise[:known] + 1e-12)
        weights /= weights.sum()
        mean, variance = weights @ errors[:known], weights**2 @ noise[:known]
        signal = mean**2 / (mean**2 + variance + 1e-24)
        return float(mean * signal * recency.sum() / (recency.sum() + _NO_ERROR))

    shift = bias(len(pairs))
    value = float(np.clip(estimate.value + shift, 0, 1))
    # What this correction would have missed by on each of those batches, knowing the ones before.
    misses = errors - [bias(known) for known in range(len(pairs))]
    widths = np.abs(np.array(estimate.interval) - estimate.value)
    spread = _PRIOR_BATCHES * widths**2 + Z**2 * misses @ misses
    spread = np.sqrt(spread / (_PRIOR_BATCHES + len(pairs)))
    low, high = np.clip(value + np.maximum(spread, sampling) * [-1, 1], 0, 1).tolist()
    return Quantity(value, (low, high), "estimated", estimate.labels_used)
