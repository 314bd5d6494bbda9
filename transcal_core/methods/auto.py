"""The recommended method: the temperature that the assessment of accuracy chooses."""

from transcal_core.accuracy.assessment import assess
from transcal_core.labelling import LabelSample
from transcal_core.methods.base import Fit, Options
from transcal_core.problem import Problem
from transcal_core.transforms import Temperature


def fit(problem: Problem, options: Options, sample: LabelSample | None = None) -> Fit:
    assessment = assess(problem, options, sample)
    return Fit(
        Temperature(assessment.temperature),
        estimated_accuracy=assessment.accuracy,
        accuracy_interval=assessment.interval,
        notices=assessment.notices,
    )
