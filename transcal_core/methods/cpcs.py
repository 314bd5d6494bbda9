"""CPCS: the temperature with the lowest weighted Brier score on validation rows."""

import numpy as np
import scipy

from transcal_core.base.arrays import row_blocks
from transcal_core.base.notices import Notice
from transcal_core.base.progress import announce
from transcal_core.base.softmax import softmax
from transcal_core.estimation.options import Options
from transcal_core.estimation.problem import Problem
from transcal_core.estimation.source_temperature import NO_ERRORS
from transcal_core.methods.base import Fit
from transcal_core.methods.transforms import Temperature

# The search runs this factor either way from the source temperature.
_RANGE = 100.0
_AT_LIMIT = Notice(
    "temperature-at-limit",
    f"The weighted Brier score still falls {_RANGE:.0f} times away from the source temperature, "
    "where the search stops.",
    "A few heavy rows decide it; do not rely on this temperature.",
)


def fit(problem: Problem, options: Options) -> Fit:
    weights = problem.weights(options.weights)
    notices = weights.notices + problem.faults_of(weights)
    if problem.val_correct.all():
        return Fit(Temperature(1.0), notices=(NO_ERRORS, *notices))
    logits, labels = problem.data.source_val_logits, problem.data.source_val_labels
    shares = weights.shares()

    def brier(log_temperature: float) -> float:
        announce("Fitting cpcs")
        total = 0.0
        for block in row_blocks(*logits.shape):
            residual = softmax(logits[block], float(np.exp(log_temperature)))
            residual[np.arange(len(residual)), labels[block]] -= 1.0
            total += float(np.einsum("ij,ij->i", residual, residual) @ shares[block])
        return total

    # The score is not convex in T, so a coarse scan finds the basin first.
    grid = np.log(problem.source_temperature) + np.linspace(-1, 1, 21) * np.log(_RANGE)
    best = int(np.argmin([brier(point) for point in grid]))
    if best in (0, len(grid) - 1):
        return Fit(Temperature(float(np.exp(grid[best]))), notices=(*notices, _AT_LIMIT))
    result = scipy.optimize.minimize_scalar(
        brier, bounds=(grid[best - 1], grid[best + 1]), method="bounded"
    )
    return Fit(Temperature(float(np.exp(result.x))), notices=notices)
