"""`calibrate`: run a method by name, handing it no more than it may see."""

from collections.abc import Mapping
from importlib import import_module

from transcal_core.accuracy.class_mix import stated_mix
from transcal_core.calibrator import Calibrator
from transcal_core.data import ShiftData
from transcal_core.errors import InputError
from transcal_core.labelling import LabelSample, from_mapping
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
    labelled_rows: Mapping[int, object] | None = None,
) -> Calibrator:
    """Fit a calibrator for the target domain. The same input always gives the same result.

    `weights` is "published", "cross-fitted" or one weight a validation row. The default is the
    data's own weights if it has any, else published, else cross-fitted.

    `class_mix` tells `auto` the target's class shares: "unknown", "source", or the shares.

    `labelled_rows` gives `auto` the true class of a random sample of target rows, by position
    from 0. Leave those rows out of anything you measure. No other target label is used.
    """
    problem = Problem(data)
    stated_mix(problem, class_mix)
    if labelled_rows is not None and method != "auto":
        raise InputError(f"Only 'auto' can use labelled_rows, not {method!r}. Drop one of the two.")
    sample = None if labelled_rows is None else from_mapping(data, labelled_rows)
    return fit_method(method, data, problem, Options(weights, class_mix), sample)


def fit_method(
    name: str,
    data: ShiftData,
    problem: Problem,
    options: Options,
    sample: LabelSample | None = None,
) -> Calibrator:
    """Fit on a `Problem` of `data` that several methods may share. Only `auto` sees `sample`."""
    method = look_up(name)
    if (reason := missing_input(name, data)) is not None:
        raise InputError(reason)
    problem.check_weights(options.weights)
    announce(f"Fitting {name}")
    module, function = method.function.split(":")
    run = getattr(import_module(f"transcal_core.methods.{module}"), function)
    allowed = {"oracle": (data.target_labels,), "auto": (options, sample)}
    fit: Fit = run(problem, *allowed.get(name, (options,)))
    return Calibrator(
        method=name,
        transform=fit.transform,
        class_names_=data.class_names,
        lambda_=fit.lambda_,
        estimated_accuracy_=fit.estimated_accuracy,
        accuracy_interval_=fit.accuracy_interval,
        notices_=merge_notices(problem.data.notices, fit.notices),
    ).with_reference(data)
