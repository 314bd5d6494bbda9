import numpy as np
import pytest

from transcal_core import ShiftData


def gaussian_arrays(classes=5, width=16, rows=(800, 400, 1200), offset=0.0, mix=None, seed=0):
    """Gaussian classes under a model twice too sure. `offset` pushes the target toward class 0."""
    generator = np.random.default_rng(seed)
    means = 2.2 * np.eye(classes, width)
    arrays = {}
    for split, size in zip(("source_train", "source_val", "target"), rows, strict=True):
        moved = split == "target"
        labels = generator.choice(classes, size, p=mix if moved else None)
        features = means[labels] + generator.normal(size=(size, width))
        features[:, 0] += offset * moved
        arrays[f"{split}_features"] = features
        arrays[f"{split}_logits"] = 2 * features @ means.T
        arrays[f"{split}_labels"] = labels
    return arrays


@pytest.fixture(scope="session")
def arrays():
    return gaussian_arrays


@pytest.fixture(scope="session")
def moved():
    return ShiftData.from_arrays(**gaussian_arrays(offset=3.0))


@pytest.fixture(scope="session")
def still():
    return ShiftData.from_arrays(**gaussian_arrays())


@pytest.fixture(scope="session")
def accuracy_of():
    return lambda data: np.mean(data.target_logits.argmax(axis=1) == data.target_labels)
