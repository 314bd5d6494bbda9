"""Write tasks that did not shape `auto`: `python -m benchmarks.calibration_fresh FOLDER`.

Small models on scikit-learn's digits, and on mixtures of Gaussians, meet simulated shifts.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from transcal_core.base.arrays import Floats, Ints

Rows = tuple[Floats, Ints]
Model = Callable[[Floats], tuple[Floats, Floats]]
"""Gives the features and the logits of some inputs."""


def network(inputs: Floats, labels: Ints) -> Model:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = MLPClassifier((96, 48), learning_rate_init=0.005, max_iter=40, random_state=0)
        fitted.fit(inputs, labels)

    def run(rows: Floats) -> tuple[Floats, Floats]:
        for weights, offsets in zip(fitted.coefs_[:-1], fitted.intercepts_[:-1], strict=True):
            rows = np.maximum(rows @ weights + offsets, 0)
        return rows, rows @ fitted.coefs_[-1] + fitted.intercepts_[-1]

    return run


def forest(inputs: Floats, labels: Ints) -> Model:
    fitted = RandomForestClassifier(60, random_state=0).fit(inputs, labels)
    return lambda rows: (rows, np.log(fitted.predict_proba(rows) + 1e-3))


def tasks() -> Iterator[tuple[str, Model, list[Rows]]]:
    """Yield a name, a model, and its training, validation and target rows."""
    random = np.random.default_rng(0)
    digits = load_digits()
    parts = np.split(random.permutation(len(digits.target)), [750, 1050])
    train, val, (new, labels) = ((digits.data[rows] / 16, digits.target[rows]) for rows in parts)
    images = new.reshape(-1, 8, 8)
    shifts = {
        "noise": images + 0.4 * random.standard_normal(images.shape),
        "dead-pixels": images * (random.random((8, 8)) > 0.3),
        "speckle": np.where(random.random(images.shape) < 0.25, 1 - images, images),
        "lowered": ndimage.shift(images, (0, 0.8, 0), order=1),
        "sideways": ndimage.shift(images, (0, 0, 0.7), order=1),
        "turned": ndimage.rotate(images, -22, (1, 2), reshape=False, order=1),
        "smudged": ndimage.gaussian_filter(images, (0, 1, 1)),
        "glare": images + np.linspace(0, 0.8, 8),
    }
    plain, trees = network(*train), forest(*train)
    thinned = random.random(len(labels)) < np.geomspace(1, 0.15, 10)[labels]
    for name, shifted in shifts.items():
        target = shifted.reshape(len(labels), -1)
        yield f"network_{name}", plain, [train, val, (target, labels)]
        yield f"thinned_{name}", plain, [train, val, (target[thinned], labels[thinned])]
        yield f"forest_{name}", trees, [train, val, (target, labels)]
        guesses = plain(target)[1].argmax(axis=1)
        adapted = network(np.vstack([train[0], target]), np.concatenate([train[1], guesses]))
        yield f"self-trained_{name}", adapted, [train, val, (target, labels)]

    for classes in (4, 15, 40, 80):
        centres = 0.6 * (
            random.standard_normal((classes, 1, 40)) + random.standard_normal((classes, 2, 40)) / 2
        )
        source = [_draw(centres, rows, random) for rows in (2500, 600)]
        model = network(*source[0])
        for drift in (0.5, 1.0):
            moved = centres + 0.6 * drift * random.standard_normal(centres.shape)
            target_rows = _draw(moved / np.hypot(1, drift), 1500, random)
            yield f"gaussians_{classes}-{drift}", model, [*source, target_rows]


def _draw(centres: Floats, rows: int, random: np.random.Generator) -> Rows:
    labels = random.integers(len(centres), size=rows)
    means = centres[labels, random.integers(centres.shape[1], size=rows)]
    return means + random.standard_normal(means.shape), labels


def arrays_of(model: Model, splits: list[Rows]) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for split, rows in zip(("source_train", "source_val", "target"), splits, strict=True):
        arrays[f"{split}_features"], arrays[f"{split}_logits"] = model(rows[0])
        arrays[f"{split}_labels"] = rows[1]
    return arrays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, model, splits in tasks():
        np.savez(folder / f"{name}.npz", **arrays_of(model, splits))


if __name__ == "__main__":
    main()
