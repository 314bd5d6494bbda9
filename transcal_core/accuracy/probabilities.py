"""Probabilities in the compact form that the estimates share."""

import numpy as np

from transcal_core.arrays import Floats, row_blocks
from transcal_core.softmax import softmax

# Keeps a masked class reachable, and products of probabilities clear of slow subnormals.
_FLOOR = 1e-12


def probabilities32(logits: Floats, temperature: float) -> Floats:
    """Return softmax(logits / T) in float32, with no entry at zero."""
    table = np.empty(logits.shape, dtype=np.float32)
    for block in row_blocks(*logits.shape):
        np.maximum(softmax(logits[block], temperature), _FLOOR, out=table[block])
    return table
