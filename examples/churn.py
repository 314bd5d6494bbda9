"""A constructed log of a churn model: eight calm weeks, then four in which it fails."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

WEEKS, CALM_WEEKS, ROWS_A_WEEK, SOURCE_ROWS = 12, 8, 350, 2000
_FIRST_DAY = np.datetime64("2025-01-06")
_FEATURES = ("usage", "tickets", "tenure")


def make_churn() -> dict[str, Any]:
    """Return the demo's arrays.

    Usage and support tickets tell who leaves, but less so for new customers. Those are rare until
    a campaign brings more of them each week.
    """
    generator = np.random.default_rng(0)

    def customers(share_new: Any) -> tuple[Any, Any]:
        new = generator.random(len(share_new)) < share_new
        features = generator.standard_normal((len(new), len(_FEATURES)))
        features[:, 2] = np.where(new, -3 + features[:, 2] / 2, features[:, 2])
        # New customers have had little time to differ in usage or tickets.
        features[new, :2] /= 3
        leaves = generator.random(len(new)) < expit(-3 * features[:, 0] + 2 * features[:, 1] - 0.5)
        return features, leaves.astype(np.int8)

    model = LogisticRegression().fit(*customers(np.full(SOURCE_ROWS, 0.03)))
    days = np.arange(WEEKS * ROWS_A_WEEK) * 7 // ROWS_A_WEEK
    shares = {
        "source_val": np.full(SOURCE_ROWS, 0.03),
        "target": np.interp(days // 7, [CALM_WEEKS - 1, WEEKS - 1], [0.03, 0.9]),
    }
    arrays: dict[str, Any] = {"class_names": np.array(["stays", "leaves"])}
    for split, share in shares.items():
        features, arrays[f"{split}_labels"] = customers(share)
        odds = model.decision_function(features)
        arrays[f"{split}_logits"] = np.column_stack([np.zeros_like(odds), odds])
        columns = features.T.round(2).astype(np.float32)
        arrays[f"{split}_features"] = np.rec.fromarrays(
            list(columns), [(n, "f4") for n in _FEATURES]
        )
    ids = np.array([f"c{row + 1:04}" for row in range(len(days))])
    return arrays | {"id": ids, "date": _FIRST_DAY + days}
