"""Which of many thresholds the labels show to keep an error rate, allowing for trying them all."""

from functools import lru_cache

import numpy as np
import scipy

from transcal_core.base.arrays import Bools, Floats
from transcal_core.base.intervals import LEVEL

_SIMULATIONS = 4000


def shown_within(errors: Floats, rows: Floats, rate: float) -> Bools:
    """Test nested sets of labelled rows, largest first, for an error rate below `rate`.

    Each has an exact binomial test. Taking the largest set that passes at 10% would be wrong too
    often, since one of many may pass by chance. So the level is lowered until, were every row
    wrong at just that rate, any set at all would pass in at most 10% of simulated samples.
    """
    sizes = rows.astype(np.int64)
    p_values = scipy.special.bdtr(errors.round().astype(np.int64), sizes, rate)
    passed: Bools = p_values < _level(tuple(sizes[::-1].tolist()), rate)
    return passed


@lru_cache(maxsize=64)
def _level(sizes: tuple[int, ...], rate: float) -> float:
    generator = np.random.default_rng(0)
    errors, smallest = np.zeros(_SIMULATIONS, dtype=np.int64), np.ones(_SIMULATIONS)
    for size, added in zip(sizes, np.diff(sizes, prepend=0), strict=True):
        errors += generator.binomial(added, rate, _SIMULATIONS)
        # The counts lie close together, so a table of their p-values is quicker.
        table = scipy.special.bdtr(np.arange(errors.min(), errors.max() + 1), size, rate)
        smallest = np.minimum(smallest, table[errors - errors.min()])
    return min(float(np.quantile(smallest, 1 - LEVEL, method="lower")), 1 - LEVEL)
