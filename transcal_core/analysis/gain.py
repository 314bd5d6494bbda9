"""What labels do for accuracy when they refit the model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from transcal_core.base.intervals import Z
from transcal_core.methods.adapt import adapter_for
from transcal_core.methods.refit import FOLDS
from transcal_core.methods.table import METHODS
from transcal_core.methods.threshold import model_decisions

if TYPE_CHECKING:
    from transcal_core.analysis.analysis import Analysis

_FEWEST_LABELS, _MOST_POINTS = 8, 4


@dataclass(frozen=True)
class Gain:
    """Accuracy gained over the model as it is, on labelled rows that the fit did not see."""

    labels: int
    value: float
    margin: float
    """Half the width of its interval."""


def mended(analysis: "Analysis") -> "Analysis | None":
    """Return the analysis of the method that refits the model, or None if there can be none."""
    if analysis.data.has_answers:
        return None
    usable = (
        name for name in (analysis.chosen.method, "adapt", "refit") if name in analysis.methods
    )
    name = next((name for name in usable if METHODS[name].out_of_fold), None)
    return None if name is None else analysis.using(name)


def learning_curve(analysis: "Analysis") -> list[Gain]:
    """Return `adapt`'s gain with the labels of a fold's fit, with half of them, and so on."""
    labelled = METHODS["adapt"].labels_for(analysis.data, analysis.given)
    if analysis.chosen.method != "adapt" or labelled is None:
        return []
    adapter = adapter_for(analysis.problem, analysis.options, labelled)
    rows, logits = adapter.rows, analysis.data.target_logits[adapter.rows]
    before = model_decisions(analysis.problem, analysis.options)[rows] == adapter.labels
    most, found = len(rows) * (FOLDS - 1) // FOLDS, []
    for halvings in reversed(range(_MOST_POINTS)):
        if (size := most >> halvings) >= _FEWEST_LABELS:
            probabilities = adapter.held_out(size if halvings else None)
            gained = (
                analysis.chosen.decide(logits, probabilities) == adapter.labels
            ) * 1.0 - before
            margin = Z * gained.std() / np.sqrt(len(rows))
            found.append(Gain(size, float(gained.mean()), float(margin)))
    return found
