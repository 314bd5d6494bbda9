"""How far the mix of a model's answers has moved, taken as error."""

import numpy as np

from transcal_core.estimation.accuracy.doc import doc_accuracy
from transcal_core.estimation.problem import Problem


def answer_mix_accuracy(problem: Problem) -> float:
    """Return DoC, less the share of answers that moved between classes beyond chance."""
    sides = (problem.val_predictions, problem.target_predictions)
    val, target = (np.bincount(s, minlength=problem.data.n_classes) / len(s) for s in sides)
    variances = val * (1 - val) * sum(1 / len(side) for side in sides)
    moved = (np.abs(target - val) - np.sqrt(2 / np.pi * variances)).sum() / 2
    return doc_accuracy(problem) * (1 - max(float(moved), 0.0))
