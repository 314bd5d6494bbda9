"""`calibrate`: run a method by name, handing it no more than it may see."""

from importlib import import_module

from transcal_core.calibrator import Calibrator
from transcal_core.data import ShiftData
from transcal_core.errors import InputError
from transcal_core.methods.base import ClassMix, Fit, Options
from transcal_core.methods.table import DEFAULT_METHOD, look_up, missing_input
from transcal_core.notices import merge_notices
from transcal_core.problem import Problem, WeightChoice
from transcal_core.progress import announce


def calibrate(
    data: ShiftData,
    method: str = DEFAULT_METHOD,
    weights: WeightChoice = None,
    *,
    class_mix: ClassMix = "unknown",
) -> Calibrator:
    """Fit a calibrator for the target domain. The same input always gives the same result.

    `weights` is "published", "cross-fitted" or one weight a validation row. The default is the
    data's own weights if it has any, else published, else cross-fitted.

    `class_mix` tells `auto` the target's class shares: "unknown", "source", or the shares.
    """
    return fit_method(method, data, Problem(data), Options(weights, class_mix))


def fit_method(name: str, data: ShiftData, problem: Problem, options: Options) -> Calibrator:
    """Fit on a `Problem` of `data` that several methods may share."""
    method = look_up(name)
    if (reason := missing_input(name, data)) is not None:
        raise InputError(reason)
    announce(f"Fitting {name}")
    module, function = method.function.split(":")
    run = getattr(import_module(f"transcal_core.methods.{module}"), function)
    fit: Fit = run(problem, data.target_labels) if name == "oracle" else run(problem, options)
    return Calibrator(
        method=name,
        transform=fit.transform,
        class_names_=data.class_names,
        lambda_=fit.lambda_,
        estimated_accuracy_=fit.estimated_accuracy,
        accuracy_interval_=fit.accuracy_interval,
        notices_=merge_notices(problem.data.notices, fit.notices),
    )
