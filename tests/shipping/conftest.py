from dataclasses import replace

import numpy as np
import pytest

from transcal_core import ShiftData


@pytest.fixture(scope="session")
def draw():
    """Return a maker of overconfident logits and their labels."""

    def make(rows, classes=3, seed=0, signal=2.0):
        rng = np.random.default_rng(seed)
        labels = rng.integers(classes, size=rows)
        return 4 * (signal * np.eye(classes)[labels] + rng.normal(size=(rows, classes))), labels

    return make


@pytest.fixture(scope="session")
def pets(draw):
    """Three named classes, which are not in text order, with dropout passes."""
    (source, source_labels), (target, target_labels) = draw(600), draw(900, seed=1, signal=1.2)
    data = ShiftData.from_arrays(
        source_val_logits=source,
        source_val_labels=source_labels,
        target_logits=target,
        target_labels=target_labels,
        class_names=["dog", "cat", "émeu"],
    )
    noise = np.random.default_rng(2).normal(size=(4, *target.shape))
    return replace(data, target_dropout_logits=target + 3 * noise)
