"""Did the inputs move, or only the class mix?"""

import numpy as np

from transcal_core.domain_model import cross_fit, domain_auc
from transcal_core.problem import Problem


def within_class_auc(problem: Problem) -> float:
    """Return the domain AUC once both sides have the same mix of predicted classes."""
    sides = (problem.val_predictions, problem.target_predictions)
    val, target = (np.bincount(s, minlength=problem.data.n_classes) / len(s) for s in sides)
    common = np.minimum(val, target)
    if not common.any():
        return 1.0
    weights = (common[sides[0]] / val[sides[0]], common[sides[1]] / target[sides[1]])
    return domain_auc(cross_fit(*problem.representations(), *weights), *weights)
