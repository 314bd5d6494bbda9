"""An analysis in plain words. Every field is plain text, never markup."""

from dataclasses import dataclass

from transcal_core.analysis.advice import TOO_FEW_ROWS
from transcal_core.analysis.analysis import Analysis
from transcal_core.analysis.shift_view import too_few_rows
from transcal_core.data.label_sample import SAMPLE_ROWS
from transcal_core.estimation.accuracy.assessment import (
    MIX_IN_DOUBT,
    TOO_MUCH_DISAGREEMENT,
    Assessment,
)
from transcal_core.estimation.options import Options
from transcal_core.estimation.problem import Problem
from transcal_core.views.feature_shifts import what_moved
from transcal_core.views.formatting import basis_in_words, in_words, percent

_SHIFTS = {
    "none": "No shift was found: the new data looks like the validation data.",
    "class-mix": "The class mix has changed, but within each class the inputs look the same.",
    "inputs": "The inputs have moved: class by class, the new data differs from the source.",
}
_SLIGHT_SHIFTS = {
    "none": "The new data differs a little from the validation data.",
    "class-mix": "The class mix has changed, but within each class the inputs differ little.",
}
_FAULTS = {
    "no-overlap": "hardly any validation row resembles the new data",
    "few-effective-rows": "they rest on too few validation rows",
    "weights-off-scale": "their average is far from one",
}
_OF_TOP_CLASS = " They are of the most probable class, not of the decisions at your threshold."
_UNSEEN = (
    "If the right answers change while the inputs look the same, no method can see it without "
    "labels."
)


@dataclass(frozen=True)
class Verdict:
    """What happened to the data, how sure that is, and what to do."""

    headline: str
    shift: str
    weights: str
    agreement: str
    next_step: str
    caveat: str


def verdict_of(analysis: Analysis) -> Verdict:
    assessment, threshold = analysis.assessment, analysis.options.decision_threshold
    caveat = _UNSEEN
    if assessment.labelled_rows or analysis.has_labels:
        caveat = "The figures hold only if the labelled rows were drawn at random."
    if len(analysis.labelled_rows) == len(analysis.data.target_logits):
        caveat = "The figures hold for these rows. Later data may differ again."
    return Verdict(
        headline=headline(analysis),
        shift=_shift(analysis),
        weights=_weights(analysis.problem, analysis.options, assessment),
        agreement=_agreement(assessment) + ("" if threshold in (None, 0.5) else _OF_TOP_CLASS),
        next_step=next_step(analysis),
        caveat=caveat,
    )


def headline(analysis: Analysis) -> str:
    """State the drop in accuracy, and then what the model claims."""
    raw = analysis.using("none")
    before, now = raw.source_metrics["accuracy"], raw.metrics["accuracy"]
    reason = analysis.advice.reasons[0]
    if reason.code == TOO_FEW_ROWS:
        return reason.message
    drop = (
        f"The model was right {percent(before.value, 0)} of the time on validation, and is right "
        f"{in_words(now)} now ({basis_in_words(now)})."
    )
    if analysis.is_binary:
        drop += f" {_precision_and_recall(raw)}"
    if analysis.advice.action == "investigate":
        verb = "is" if now.measured else "seems"
        return f"{drop} Something {verb} wrong that calibration cannot mend."
    claimed = float(analysis.scores(raw.chosen).confidence.mean())
    finding = "which fits" if now.measured else "which is within that range"
    if claimed > now.interval[1]:
        finding = "so it is overconfident"
    elif claimed < now.interval[0]:
        finding = "so it is underconfident"
    claims = "It claims an accuracy of" if analysis.is_binary else "It claims"
    return f"{drop} {claims} {percent(claimed, 0)}, {finding}."


def _precision_and_recall(raw: Analysis) -> str:
    if not (raw.scores(raw.chosen).prediction == raw.binary_split().positive).any():
        return "It flags no new row."
    precision, recall = (
        f"from {percent(raw.source_metrics[name].value, 0)} to {in_words(raw.metrics[name])}"
        for name in ("precision", "recall")
    )
    return f"Precision went {precision}, and recall {recall}."


def next_step(analysis: Analysis) -> str:
    """Word the advice: an `apply` or a `label` leads with the step, the others with the cause."""
    advice = analysis.advice
    causes = [each.message for each in advice.reasons if each.code != TOO_FEW_ROWS]
    steps = list(dict.fromkeys(each.advice for each in advice.reasons if each.advice))
    parts = [*steps, *causes] if advice.action in ("apply", "label") else [*causes, *steps]
    assessment = analysis.assessment
    unchecked = not analysis.has_labels and not assessment.labelled_rows
    if unchecked and assessment.shift == "inputs" and advice.action in ("apply", "leave"):
        parts.append(f"If much depends on it, label {SAMPLE_ROWS} random rows to be surer.")
    return " ".join(parts)


def _shift(analysis: Analysis) -> str:
    assessment, raw = analysis.assessment, analysis.using("none")
    if too_few_rows(analysis.data):
        return "There are too few rows to tell whether the data has moved."
    shift = _SHIFTS[assessment.shift]
    if assessment.shift != "inputs" and any(each.moved for each in analysis.feature_shifts):
        shift = f"{_SLIGHT_SHIFTS[assessment.shift]} {what_moved(analysis.feature_shifts)}"
    fell = raw.metrics["accuracy"].interval[1] < raw.source_metrics["accuracy"].interval[0]
    if assessment.shift == "none" and fell and analysis.has_labels:
        return f"{shift} Yet accuracy has fallen, so the right answers may have changed."
    if MIX_IN_DOUBT in assessment.notices:
        return f"{shift} {MIX_IN_DOUBT.message}"
    if assessment.shift != "inputs" and not analysis.problem.has_features:
        shift += " This rests on the logits alone, which can hide a shift that features would show."
    return shift


def _weights(problem: Problem, options: Options, assessment: Assessment) -> str:
    weights = problem.weights(options.weights)
    whose = "Your own weights" if weights.kind == "user" else "TransCal's weights"
    if faults := problem.faults_of(weights):
        reasons = ", and ".join(_FAULTS.get(fault.code, fault.message) for fault in faults[:2])
        return f"{whose} cannot be trusted here: {reasons}."
    if problem.data.n_classes == 2:
        return f"{whose} pass their checks. With two classes the estimate does not need them."
    if "transcal" not in assessment.used:
        return (
            f"{whose} pass their checks, but without good features they can miss a "
            "shift. The estimate from them is left out."
        )
    return (
        f"{whose} can be used: they rest on about {weights.effective_rows():,.0f} of "
        f"{len(weights.log_values):,} validation rows, so the estimate from them counts."
    )


def _agreement(assessment: Assessment) -> str:
    used = [estimate for estimate in assessment.estimates if estimate.used]
    if len(used) == 1:
        return f"With two classes one estimate counts, “{used[0].title}”; the rest are to compare."
    low, high = min(each.value for each in used), max(each.value for each in used)
    finding = "agree" if high - low <= TOO_MUCH_DISAGREEMENT else "disagree"
    return (
        f"The {len(used)} label-free estimates that count {finding}: they run from {low:.0%} to "
        f"{high:.0%}. The further apart they are, the wider the interval."
    )
