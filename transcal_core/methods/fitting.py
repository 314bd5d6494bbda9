"""`calibrate`: run a method by name, handing it no more than it may see."""

from collections.abc import Mapping

from transcal_core.base.notices import merge_notices, warn_of
from transcal_core.base.progress import announce
from transcal_core.data import ShiftData, TargetLabels
from transcal_core.data.label_sample import from_mapping
from transcal_core.estimation.accuracy.class_mix import stated_mix
from transcal_core.estimation.options import ClassMix, Options
from transcal_core.estimation.problem import Problem, WeightChoice
from transcal_core.methods.base import Fit
from transcal_core.methods.calibrator import Calibrator, schema_to_keep
from transcal_core.methods.table import DEFAULT_METHOD, check_takes_sample, look_up, missing_input
from transcal_core.methods.threshold import model_decisions


def calibrate(
    data: ShiftData,
    method: str = DEFAULT_METHOD,
    weights: WeightChoice = None,
    *,
    class_mix: ClassMix = "unknown",
    labelled_rows: Mapping[int, object] | None = None,
    positive_class: object = None,
    decision_threshold: float | None = None,
    random: bool = False,
    self_trained: bool | None = None,
) -> Calibrator:
    """Fit a calibrator for the target domain. The same input always gives the same result.

    `weights` is "published", "cross-fitted", "scores" or one weight a validation row. The
    default is the data's own weights if it has any, else published, else cross-fitted.

    `class_mix` states the target's class shares: "unknown", "source", the shares or, with two
    classes, the positive rate. `auto` estimates with them; `class-mix`, `platt`, `isotonic` and
    `beta` correct the probabilities to them.

    `labelled_rows` gives `auto` or `refit` the true class of a random sample of target rows, by
    position from 0, or "none of these". Leave those rows out of anything you measure. Only
    `oracle`, and `refit` without `labelled_rows`, use the data's own target labels. If only some
    rows have one, they need `random`, which declares that those rows were drawn at random.

    `self_trained` says whether the model was trained to be confident on these target rows, as by
    pseudo-labels or entropy minimisation. If it is left out, `auto` judges from the outputs.

    A binary model predicts `positive_class` where its own probability of that class is at least
    `decision_threshold`. The calibrator carries both, so that the same rows stay flagged.

    >>> from transcal_core import calibrate, demos
    >>> data = demos.load_demo("digits-tilt-30")
    >>> calibrator = calibrate(data, "temperature")
    >>> calibrator.predict_proba(data.target_logits[:5]).shape
    (5, 10)
    """
    options = Options(weights, class_mix, positive_class, decision_threshold, self_trained)
    data = data.declared_random() if random else data
    sample = sample_for(method, data, labelled_rows)
    calibrator = fit_method(method, data, Problem(data), options, sample)
    warn_of(calibrator.notices_)
    return calibrator


def sample_for(
    method: str, data: ShiftData, labelled_rows: Mapping[int, object] | None
) -> TargetLabels | None:
    """Check `labelled_rows`, and that the method can use them."""
    if labelled_rows is None:
        return None
    check_takes_sample(method, "labelled_rows")
    return from_mapping(data, labelled_rows)


def fit_method(
    name: str,
    data: ShiftData,
    problem: Problem,
    options: Options,
    sample: TargetLabels | None = None,
) -> Calibrator:
    """Fit on a `Problem` of `data` that several methods may share."""
    method = look_up(name)
    if (reason := missing_input(name, data, sample, options.class_mix)) is not None:
        raise reason
    problem.check_weights(options.weights)
    stated_mix(problem, options.class_mix)
    options.positive_position(data.class_names)
    announce(f"Fitting {name}")
    labels = method.labels_for(data, sample)
    fit = method.fit(problem, options, labels)
    calibrator = Calibrator(
        method=name,
        transform=fit.transform,
        schema=schema_to_keep(data),
        lambda_=fit.lambda_,
        estimated_accuracy_=_accuracy_of_decisions(fit, problem, options),
        accuracy_interval_=fit.accuracy_interval,
        notices_=merge_notices(problem.data.notices, labels.notices if labels else (), fit.notices),
        labels_used_=0 if labels is None else len(labels.rows),
    )
    return calibrator.with_decisions(options).with_reference(data)


def _accuracy_of_decisions(fit: Fit, problem: Problem, options: Options) -> float | None:
    """Carry a published method's estimate for the top class over to the thresholded decisions."""
    if fit.estimated_accuracy is None or fit.accuracy_interval is not None:
        return fit.estimated_accuracy
    changed = model_decisions(problem, options) != problem.target_predictions
    if not changed.any():
        return fit.estimated_accuracy
    top = fit.transform(problem.data.target_logits[changed]).max(axis=1)
    return max(fit.estimated_accuracy - float((2 * top - 1).sum()) / len(changed), 0.0)
