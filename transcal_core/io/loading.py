"""`load`: from files to `ShiftData`."""

from pathlib import Path

import numpy as np

from transcal_core.data import ShiftData


def load(path: str | Path) -> ShiftData:
    """Read an .npz whose keys are the arguments of `ShiftData.from_arrays`."""
    with np.load(path, allow_pickle=False) as arrays:
        return ShiftData.from_arrays(**arrays)
