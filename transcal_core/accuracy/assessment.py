"""Join the label-free estimates into one accuracy, an interval and a temperature."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from transcal_core.accuracy.atc import atc_accuracy
from transcal_core.accuracy.balanced import balanced_chances
from transcal_core.accuracy.class_mix import source_mix, stated_mix
from transcal_core.accuracy.cot import cot_accuracy
from transcal_core.accuracy.doc import doc_accuracy, target_confidence
from transcal_core.accuracy.gate import within_class_auc
from transcal_core.accuracy.probabilities import probabilities32
from transcal_core.arrays import Floats
from transcal_core.labelling import LabelSample
from transcal_core.methods import transcal
from transcal_core.methods.base import Options
from transcal_core.metrics import wilson_interval
from transcal_core.notices import Notice
from transcal_core.problem import Problem
from transcal_core.softmax import top_confidence

Shift = Literal["none", "class-mix", "inputs"]


@dataclass(frozen=True)
class Estimate:
    """One estimate of target accuracy. `used` says whether it counts toward the result."""

    name: str
    title: str
    value: float
    used: bool
    explanation: str


@dataclass(frozen=True, eq=False)
class Assessment:
    """What is known of target accuracy. Rates are fractions."""

    accuracy: float
    interval: tuple[float, float]
    """A 90% interval for `accuracy`."""
    estimates: tuple[Estimate, ...]
    shift: Shift
    disagreement: float
    """The distance between the highest and the lowest estimate that counts."""
    temperature: float
    rows_to_label: int
    """How many rows to label before correcting; 0 unless the estimates disagree too much."""
    row_correctness: Floats
    """The chance that each target prediction is right. Its mean is `accuracy`."""
    notices: tuple[Notice, ...]
    labelled_rows: int = 0
    """How many target labels went into it."""


def assess(problem: Problem, options: Options, sample: LabelSample | None = None) -> Assessment:
    """Estimate target accuracy. Costly steps run once a problem, whatever the options."""
    stated = stated_mix(problem, options.class_mix)
    mix = source_mix(problem) if stated is None else stated
    auc = problem.once("gate", lambda: within_class_auc(problem))
    moved = float(np.clip((auc - 0.6) / 0.1, 0, 1))
    balanced = problem.once(
        ("balanced", mix.tobytes()),
        lambda: float(
            balanced_chances(
                probabilities32(problem.data.target_logits, problem.source_temperature),
                problem.target_predictions,
                mix,
            ).mean()
        ),
    )
    confidence = float(target_confidence(problem).mean())
    weighted = transcal.fit(problem, options).estimated_accuracy or 0.0
    estimates = (
        Estimate("confidence", "Mean confidence", confidence, moved < 1, "The model's own view."),
        Estimate("balanced", "Balanced", balanced, moved > 0, "Confidence at the class mix."),
        Estimate("atc", "ATC", atc_accuracy(problem), False, "Share of decisive rows."),
        Estimate("doc", "DoC", doc_accuracy(problem), False, "Change in mean confidence."),
        Estimate("cot", "COT", cot_accuracy(problem, mix), False, "Cost of the class mix."),
        Estimate("transcal", "TransCal", weighted, False, "Reweighted validation rows."),
    )
    accuracy = moved * balanced + (1 - moved) * confidence
    disagreement = moved * abs(confidence - balanced)
    half = 0.06 + 0.1 * moved
    interval = (max(accuracy - half, 0.0), min(accuracy + half, 1.0))
    if sample is not None:
        right = problem.target_predictions[sample.rows] == sample.labels
        worth = 0.25 * (1.645 / half) ** 2
        accuracy = (worth * accuracy + float(right.sum())) / (worth + len(right))
        low, high = wilson_interval(accuracy, worth + len(right))
        interval = (float(low), float(high))
    temperature = problem.temperature_for(accuracy)
    shares = np.bincount(problem.target_predictions, minlength=len(mix)) / len(
        problem.target_predictions
    )
    mix_moved = np.abs(shares - source_mix(problem)).sum() > 0.3
    return Assessment(
        accuracy,
        interval,
        estimates,
        "inputs" if moved > 0 else "class-mix" if mix_moved else "none",
        disagreement,
        temperature,
        50 if disagreement > 0.3 and sample is None else 0,
        top_confidence(problem.data.target_logits, temperature),
        problem.source_fit[1] + problem.substitutes,
        0 if sample is None else len(sample.rows),
    )
