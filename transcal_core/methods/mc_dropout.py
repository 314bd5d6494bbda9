"""MC dropout: nothing is fitted, and the user's stochastic passes are averaged."""

from transcal_core.methods.base import Fit, Options
from transcal_core.notices import Notice
from transcal_core.problem import Problem
from transcal_core.transforms import MeanOfPasses

_NO_SPREAD = Notice(
    "dropout-passes-identical",
    "The dropout passes do not differ from each other, so their mean is no better than one.",
    "Make several passes, with the dropout layers in training mode.",
)


def fit(problem: Problem, options: Options) -> Fit:
    passes = problem.data.target_dropout_logits
    varied = passes is not None and any((other != passes[0]).any() for other in passes[1:])
    return Fit(MeanOfPasses(), notices=() if varied else (_NO_SPREAD,))
