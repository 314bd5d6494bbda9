"""A binary model's metrics, estimated from each row's chance of being positive."""

import numpy as np

from transcal_core.base.arrays import Bools, Floats
from transcal_core.base.confusion import decision_metrics, grouped_auc
from transcal_core.base.intervals import Estimated, from_draws
from transcal_core.estimation.binary.positive_chances import PositiveChances


def estimate_metrics(chances: PositiveChances, flagged: Bools) -> dict[str, Estimated]:
    """Estimate `decision_metrics` and the ROC AUC, given the decision on each target row."""
    return chances.once(np.packbits(flagged).tobytes(), lambda: _estimate(chances, flagged))


def _estimate(chances: PositiveChances, flagged: Bools) -> dict[str, Estimated]:
    draws = chances.draws(flagged)
    rows, *by_decision = draws.totals(draws.groups, 2)
    values, drawn = (
        decision_metrics(len(flagged), rows[1], positives.sum(axis=-1), positives[..., 1])
        for positives in by_decision
    )
    rows, *by_level = draws.totals(draws.levels, draws.levels.max() + 1)
    values["roc_auc"], drawn["roc_auc"] = (grouped_auc(rows, positives) for positives in by_level)
    return {name: from_draws(float(values[name]), drawn[name]) for name in values}


def correctness(chances: PositiveChances, flagged: Bools) -> tuple[Floats, Estimated]:
    """Return the chance that each of these decisions is right, and their accuracy."""
    right = np.where(flagged, chances.chances, 1 - chances.chances)
    return right, estimate_metrics(chances, flagged)["accuracy"]
