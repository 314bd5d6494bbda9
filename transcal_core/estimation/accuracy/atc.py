"""Average thresholded confidence (Garg et al., 2022), on the negative entropy if known."""

import numpy as np
import scipy

from transcal_core.base.arrays import Floats, row_blocks
from transcal_core.base.softmax import softmax
from transcal_core.estimation.accuracy.threshold import above_cut
from transcal_core.estimation.problem import Problem


def atc_accuracy(problem: Problem) -> float:
    """Return the share of target rows as decisive as the right validation rows are."""

    def compute() -> float:
        val, target = (
            problem.calibrated_on_source(logits)
            if problem.data.has_answers
            else _negative_entropy(logits, problem.source_temperature)
            for logits in (problem.data.source_val_logits, problem.data.target_logits)
        )
        return float(above_cut(val, problem.source_accuracy, target).mean())

    return problem.once("atc", compute)


def _negative_entropy(logits: Floats, temperature: float) -> Floats:
    scores = np.empty(len(logits))
    for block in row_blocks(*logits.shape):
        scores[block] = -scipy.special.entr(softmax(logits[block], temperature)).sum(axis=1)
    return scores
