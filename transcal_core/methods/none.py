"""No calibration: the baseline."""

from transcal_core.methods.base import Fit, Options
from transcal_core.problem import Problem
from transcal_core.transforms import Temperature


def fit(problem: Problem, options: Options) -> Fit:
    return Fit(Temperature(1.0))
