"""Which of many thresholds the labels show to keep an error rate, allowing for trying them all."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from transcal_core.base.arrays import Bools, Floats, Ints, before_first
from transcal_core.base.intervals import LEVEL

_SIMULATIONS = 4000
# The log of the likelihood ratio at which a set passes, and at which labelling it is given up.
_PASS, _GIVE_UP = -math.log(1 - LEVEL), math.log(0.05)
# The ratio weighs the rate against the promised one, kept within these shares of it.
_ALTERNATIVE = (0.25, 0.7)
# The first set may hold this many errors at the rate, and is at least this part of the rows.
_FEWEST_ERRORS, _SMALLEST_PART = 5, 50
_GROWTH = 1.25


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


@dataclass(frozen=True)
class Plan:
    """How labels are spent on a tolerated error rate."""

    random_first: int
    """The random labels that a method which refits the model gets before any test."""
    start: float
    """The first set tested is the largest whose promised errors are this share of the rate."""


# Chosen by `python -m benchmarks.adapt`, which says so when it no longer fits.
PLAN = Plan(random_first=100, start=0.0)


@dataclass(frozen=True, eq=False)
class Progress:
    """How far a sequential test has come."""

    threshold: float | None
    """The lowest one that has passed."""
    sample: Ints
    """The labelled rows that are a random sample of those at or above it."""
    wanted: list[Ints]
    """The unlabelled rows that each further threshold is likely to need. None is left if the next
    one has failed."""


def sequential_test(
    confidence: Floats, wrong: Floats, order: Ints, rate: float, start: float
) -> Progress:
    """Test ever larger sets of the most confident rows, and stop at the first that does not pass.

    `wrong` is 1, 0 or NaN for no label, and `order` is a random order of the rows. A set's sample
    is its rows in that order, up to the first without a label, so the sets share labels. It passes
    once a likelihood ratio reaches 1 / (1 − level). By Ville's inequality that keeps the level
    wherever labelling stops, and a fixed sequence of tests needs no correction for their number.
    """
    passed, sample, wanted = None, order[:0], list[Ints]()
    for threshold, promised in _sets(confidence, rate, start) if 0 < rate < 1 else ():
        rows = order[confidence[order] >= threshold]
        unlabelled = np.isnan(wrong[rows])
        seen = wrong[before_first(rows, unlabelled)]
        hoped = rate * float(np.clip(promised / rate, *_ALTERNATIVE))
        if_wrong, if_right = np.log(hoped / rate), np.log((1 - hoped) / (1 - rate))
        evidence = np.r_[0.0, np.where(seen == 1, if_wrong, if_right)].cumsum()
        if evidence.max() >= _PASS:
            if not wanted:
                passed, sample = threshold, rows[: len(seen)]
            continue
        spare = len(rows) - len(seen)
        if evidence[-1] <= _GIVE_UP or evidence[-1] + spare * if_right < _PASS:
            break
        gain = hoped * if_wrong + (1 - hoped) * if_right
        likely = len(seen) + math.ceil((_PASS - evidence[-1]) / gain)
        wanted.append(rows[:likely][unlabelled[:likely]])
    return Progress(passed, sample, wanted)


def _sets(confidence: Floats, rate: float, start: float) -> Iterator[tuple[float, float]]:
    """Yield falling thresholds, each with the error rate that the confidence promises there."""
    falling = np.sort(confidence)[::-1]
    promised = np.cumsum(1 - falling) / np.arange(1, len(falling) + 1)
    first, second = (int((promised <= share * rate).sum()) for share in (start, _ALTERNATIVE[0]))
    size = max(first, math.ceil(_FEWEST_ERRORS / rate), len(falling) // _SMALLEST_PART)
    while size < len(falling):
        yield float(falling[size - 1]), float(promised[size - 1])
        size = max(math.ceil(_GROWTH * size), second)
    yield float(falling[-1]), float(promised[-1])
