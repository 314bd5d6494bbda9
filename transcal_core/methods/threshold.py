"""A binary model's own decisions."""

import math

import numpy as np

from transcal_core.base.arrays import Floats, Ints
from transcal_core.base.confusion import margins
from transcal_core.estimation.options import Options
from transcal_core.estimation.problem import Problem


def model_decisions(problem: Problem, options: Options) -> Ints:
    """Return the model's own decision on each target row, at the threshold if there is one."""
    data, positive = problem.data, options.positive_position(problem.data.class_names)
    if positive is None or options.decision_threshold is None:
        return problem.target_predictions
    return decide_at(
        data.target_logits, positive, options.decision_threshold, data.zero_probability
    )


def decide_at(logits: Floats, positive: int, threshold: float, zero: float | None = None) -> Ints:
    """Predict `positive` where its probability is at least `threshold`. Logits are (rows, 2).

    `zero` is what stands in the logits for a probability of exactly 0.
    """
    if threshold == 0:
        return np.full(len(logits), positive)
    logs = log_probabilities(logits, positive, zero)
    least = math.log(threshold)
    # A probability that equals the threshold comes back from its logits a few digits off.
    rounding = 2 * float(np.finfo(logits.dtype).eps) * (1 - least)
    flagged = logs >= least - rounding
    for stored in _widened(threshold):
        flagged |= np.abs(logs - math.log(stored)) <= rounding
    return np.where(flagged, positive, 1 - positive)


def _widened(threshold: float) -> set[float]:
    """Return what `threshold` can fall to when one or both probabilities pass through 32 bits."""

    def single(probability: float) -> float:
        return float(np.float32(probability))

    own, other = single(threshold), single(1 - threshold)
    pairs = [(own, rest) for rest in (1 - own, single(1 - own), other)]
    pairs += [(1 - other, other), (single(1 - other), other)]
    stored = (first / (first + second) for first, second in pairs)
    return {each for each in stored if threshold * (1 - 1e-4) < each < threshold}


def log_probabilities(logits: Floats, positive: int, zero: float | None = None) -> Floats:
    """Return the log of each row's probability of the positive class, with 0 and 1 put back."""
    odds = margins(logits, positive)
    if zero is not None:
        certain = np.isclose(np.abs(odds), -math.log(zero), 4 * np.finfo(logits.dtype).eps, 0.0)
        odds[certain & (odds != 0)] *= np.inf
    logs: Floats = -np.logaddexp(0.0, -odds)
    return logs
