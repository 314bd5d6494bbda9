import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from transcal_core import ShiftData, calibrate
from transcal_core.cli import apply, measure
from transcal_core.cluster import dataset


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


@pytest.fixture(scope="session")
def calibrator(pets):
    return calibrate(pets, "temperature")


@pytest.fixture(scope="session")
def log(draw, pets):
    """A prediction log: a fresh sample of the target, in order of week."""
    logits, labels = draw(3000, seed=5, signal=1.2)
    frame = pd.DataFrame(logits, columns=[f"logit_{name}" for name in pets.class_names])
    frame.insert(0, "id", [f"{row:05}" for row in range(3000)])
    return frame.assign(label=np.array(pets.class_names)[labels], week=np.arange(3000) // 250)


@pytest.fixture
def command(calibrator, tmp_path, monkeypatch, capsys):
    """Run a command in a fresh folder, in small pieces; return its output and error text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dataset, "PIECE_CELLS", 7000)
    monkeypatch.setattr(dataset, "BATCH_CELLS", 1)
    calibrator.save("c.json")

    def run(name, *arguments):
        module, parser = {"apply": apply, "measure": measure}[name], argparse.ArgumentParser()
        module.add_arguments(parser)
        assert module.run(parser.parse_args(["c.json", *arguments])) == 0
        return capsys.readouterr()

    return run
