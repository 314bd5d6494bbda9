"""An assessment in plain words. Every field is plain text, never markup."""

from dataclasses import dataclass
from typing import Literal

from transcal_core.accuracy.assessment import Assessment
from transcal_core.methods.base import Options
from transcal_core.problem import Problem
from transcal_core.softmax import top_confidence

Tone = Literal["good", "correct", "label-first"]

_SHIFTS = {
    "none": "No shift found: the new data looks like the validation data.",
    "class-mix": "The class mix has changed, but within each class the inputs look the same.",
    "inputs": "The inputs have moved: the new data differs from the validation data.",
}
_CAVEAT = (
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
    tone: Tone


def make_verdict(problem: Problem, options: Options, assessment: Assessment) -> Verdict:
    """Describe an assessment of this problem."""
    claimed = float(top_confidence(problem.data.target_logits).mean())
    low, high = assessment.interval
    tone: Tone = "good" if low <= claimed <= high else "correct"
    step = "Keep the model as it is." if tone == "good" else "Apply the recommended calibrator."
    if assessment.rows_to_label:
        tone, step = "label-first", f"Label {assessment.rows_to_label} random rows first."
    faults = problem.faults_of(problem.weights(options.weights))
    return Verdict(
        f"The model is {claimed:.0%} sure on the new data, and right an estimated "
        f"{assessment.accuracy:.0%} of the time.",
        _SHIFTS[assessment.shift],
        faults[0].message if faults else "TransCal's weights can be trusted here.",
        f"The estimates lie within {100 * assessment.disagreement:.0f} points of each other.",
        step,
        _CAVEAT,
        tone,
    )
