"""A user's rule for acting automatically, applied before and after calibration."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from transcal_core.analysis.analysis import Analysis
from transcal_core.analysis.decision import (
    Outcome,
    RiskCoverage,
    Scored,
    outcome_at,
    risk_coverage,
    rounded,
    threshold_for_costs,
    threshold_for_error_rate,
)
from transcal_core.methods.calibrator import Calibrator


@dataclass(frozen=True)
class Rule:
    """A threshold, a tolerated error rate or two costs; `by` says which of them counts."""

    by: Literal["threshold", "error-rate", "costs"] = "threshold"
    threshold: float = 0.9
    error_rate: float = 0.05
    error_cost: float = 10.0
    review_cost: float = 1.0

    def __str__(self) -> str:
        if self.by == "error-rate":
            return f"Automate as much as an error rate of {100 * self.error_rate:g}% allows."
        if self.by == "costs":
            return (
                f"An error costs {self.error_cost:g} and a review {self.review_cost:g}; "
                "take whichever is expected to cost less."
            )
        return f"Act automatically from a confidence of {100 * self.threshold:.14g}%."


def scored(analysis: Analysis, calibrator: Calibrator) -> Scored:
    """Return each row's confidence, and whether it is right where a representative label says.

    Labels that were fitted on count too: one temperature cannot favour the rows that chose it, and
    `refit` scores them out of fold.
    """
    scores, known = analysis.scores(calibrator), analysis.measured or analysis.labels.representative
    if not known:
        return Scored(scores.confidence)
    correct = np.full(len(scores.confidence), np.nan)
    correct[known.rows] = scores.prediction[known.rows] == known.labels
    return Scored(scores.confidence, correct, "measured" if analysis.measured else "estimated")


def curve(analysis: Analysis, calibrator: Calibrator) -> RiskCoverage:
    return analysis.once(
        ("risk", calibrator),
        lambda: risk_coverage(scored(analysis, calibrator), analysis.estimate_of(calibrator)),
    )


def apply_rule(analysis: Analysis, calibrator: Calibrator, rule: Rule) -> Outcome | None:
    """Return what the rule does, or None if no threshold is known to make so few errors."""
    rows, assessment = scored(analysis, calibrator), analysis.estimate_of(calibrator)
    threshold: float | None = rule.threshold
    if rule.by == "error-rate":
        # Labels that may have been picked for their outcome must not lower the threshold.
        blind = analysis.on_representative_labels().estimate_of(calibrator)
        found = [
            threshold_for_error_rate(rows, rule.error_rate, each) for each in {assessment, blind}
        ]
        threshold = None if None in found else max(each or 0.0 for each in found)
    elif rule.by == "costs":
        threshold = rounded(threshold_for_costs(rule.error_cost, rule.review_cost), rows)
    return None if threshold is None else outcome_at(rows, threshold, assessment)


def before_and_after(
    analysis: Analysis, calibrator: Calibrator, rule: Rule
) -> dict[str, Outcome | None]:
    pair = {"Before": analysis.fit("none"), "After": calibrator}
    return {when: apply_rule(analysis, each, rule) for when, each in pair.items()}
