"""Combine a label-free estimate with a random sample of labelled target rows."""

import math

import numpy as np

from transcal_core.base.arrays import Bools, Floats, Ints
from transcal_core.base.intervals import Estimated, Z, with_sample

_FEWEST_FOR_REGRESSION = 20
# A sample should pin accuracy to this much either way, nine times in ten.
_WANTED_HALF_WIDTH = 0.08
_FEWEST_TO_LABEL = 30


def updated(blind: Estimated, chances: Floats, rows: Ints, right: Bools) -> Estimated:
    """Update a label-free estimate of accuracy, given whether the model got `rows` right."""
    return with_sample(blind, *_adjusted_rate(chances, rows, right))


def rows_needed(interval: tuple[float, float], available: int) -> int:
    """Return a round number of labels that settles any accuracy within the interval."""
    hardest = min(max(0.5, interval[0]), interval[1])
    rows = hardest * (1 - hardest) * (Z / _WANTED_HALF_WIDTH) ** 2
    return min(max(10 * math.ceil(rows / 10), _FEWEST_TO_LABEL), available)


def _adjusted_rate(chances: Floats, rows: Ints, right: Bools) -> tuple[float, float]:
    """Correct the sample's accuracy for holding easier or harder rows than the whole.

    This is prediction-powered inference with a fitted slope. Returns the rate, and how many
    plain labels it is worth.
    """
    sampled, hits = chances[rows], right.astype(np.float64)
    if len(rows) < _FEWEST_FOR_REGRESSION or sampled.var() < 1e-12 or hits.var() == 0:
        return float(hits.mean()), len(rows)
    slope = np.clip(np.mean((sampled - sampled.mean()) * hits) / sampled.var(), 0.0, 1.0)
    rate = hits.mean() - slope * (sampled.mean() - chances.mean())
    # A small sample can flatter the fit, so the gain is capped at twice the rows.
    left = max((hits - slope * sampled).var() / hits.var(), 0.5)
    return float(np.clip(rate, 0.0, 1.0)), float((len(rows) - 1) / left)
