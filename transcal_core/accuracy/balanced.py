"""Rescale class probabilities until they average to a class mix."""

import numpy as np

from transcal_core.arrays import Floats, Ints
from transcal_core.progress import announce

_ROUNDS = 200
_TOLERANCE = 1e-3


def balancing_factors(probabilities: Floats, mix: Floats) -> Floats:
    """Return one factor a class; with rows renormalised, the scaled columns average to `mix`."""
    factors = np.ones(len(mix), dtype=np.float32)
    for _ in range(_ROUNDS):
        announce("Matching the class mix")
        shares = factors * (np.reciprocal(probabilities @ factors) @ probabilities)
        shares /= len(probabilities)
        if np.abs(shares - mix).sum() < _TOLERANCE:
            break
        scaled = factors * mix / shares
        factors = np.maximum(scaled / scaled.max(), 1e-18).astype(np.float32)
    return factors


def balanced_chances(probabilities: Floats, predictions: Ints, mix: Floats) -> Floats:
    """Return the balanced probability of each row's prediction."""
    factors = balancing_factors(probabilities, mix)
    own = probabilities[np.arange(len(predictions)), predictions] * factors[predictions]
    chances: Floats = np.minimum(own / (probabilities @ factors), 1.0, dtype=np.float64)
    return chances
