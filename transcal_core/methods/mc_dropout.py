"""MC dropout: nothing is fitted, and the user's stochastic passes are averaged."""

from transcal_core.base.errors import InputError
from transcal_core.base.notices import Notice
from transcal_core.data import ShiftData, TargetLabels
from transcal_core.estimation.options import Options
from transcal_core.estimation.problem import Problem
from transcal_core.methods.base import Fit
from transcal_core.methods.transforms import MeanOfPasses

_NO_SPREAD = Notice(
    "dropout-passes-identical",
    "The dropout passes do not differ from each other, so their mean is no better than one.",
    "Make several passes, with the dropout layers in training mode.",
)


def fit(problem: Problem, options: Options) -> Fit:
    passes = problem.data.target_dropout_logits
    varied = passes is not None and any((other != passes[0]).any() for other in passes[1:])
    return Fit(MeanOfPasses(), notices=() if varied else (_NO_SPREAD,))


def lacks(data: ShiftData, sample: TargetLabels | None) -> InputError | None:
    if data.target_dropout_logits is not None:
        return None
    return InputError(
        "MC dropout needs target_dropout_logits, of shape passes × rows × classes: the "
        "target logits from several forward passes with dropout left on."
    )
