"""MAPIE, ppi_py and BARGAIN on the same draws. Each gives None if it is not installed."""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from transcal_core.base.arrays import Bools, Floats, Ints
from transcal_core.base.intervals import LEVEL

# BARGAIN tests this many thresholds, as it does by default.
_STEPS = 20


def _installed(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        return None


class _Given(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose inputs are its probabilities."""

    def fit(self, X: Floats, y: object = None) -> "_Given":
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return np.asarray(X)

    def predict(self, X: Floats) -> Any:
        return np.argmax(X, axis=1)


def mapie_sets(known: Floats, labels: Ints, new: Floats, coverage: float) -> Bools | None:
    """Return split conformal sets for the probabilities `new`."""
    if (mapie := _installed("mapie.classification")) is None:
        return None
    model = mapie.SplitConformalClassifier(_Given().fit(known), coverage, prefit=True)
    members: Bools = model.conformalize(known, labels).predict_set(new)[1][:, :, 0]
    return members


def ppi_interval(right: Bools, known: Floats, others: Floats) -> tuple[float, float] | None:
    """Return the interval of accuracy, with each row's confidence as its prediction."""
    if (ppi := _installed("ppi_py")) is None:
        return None
    low, high = np.ravel(ppi.ppi_mean_ci(right * 1.0, known, others, alpha=1 - LEVEL)).tolist()
    return low, high


def bargain_rows(confidence: Floats, right: Bools, rate: float, labels: int) -> Bools | None:
    """Return the rows above the threshold that BARGAIN finds for a precision of 1 − `rate`."""
    if (bargain := _installed("BARGAIN")) is None:
        return None
    proxy, oracle = bargain.Proxy(verbose=False), bargain.Oracle(verbose=False, max_workers=1)
    proxy.get_preds_and_scores = lambda rows, _: (np.ones(len(rows)), confidence[rows])
    oracle.oracle_func = lambda row, _: (True, int(right[row]))
    search = bargain.BARGAIN_P(proxy, oracle, 1 - LEVEL, 1 - rate, labels, _STEPS)
    order, step = np.argsort(confidence)[::-1], max(len(right) // _STEPS, 1)
    # It also returns the labelled rows that were right, which no threshold would automate.
    returned = np.r_[np.isin(order, search.process(np.arange(len(right)))), False]
    top = (int(returned.argmin()) + 1) // step * step
    return np.isin(np.arange(len(right)), order[:top])
