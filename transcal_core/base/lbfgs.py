"""L-BFGS in NumPy. On a hundred thousand parameters, SciPy's own steps cost more than the loss."""

from collections import deque
from collections.abc import Callable

import numpy as np

from transcal_core.base.arrays import Floats

_MEMORY, _MOST_STEPS, _MOST_HALVINGS = 6, 200, 30
_SUFFICIENT_DECREASE = 1e-4


def minimise(loss: Callable[[Floats], tuple[float, Floats]], size: int, tolerance: float) -> Floats:
    """Start from zero, and stop when a step lowers `loss` by less than `tolerance` of it.

    `loss` returns its value and its gradient (Nocedal and Wright, 2006, algorithm 7.5).
    """
    point: Floats = np.zeros(size)
    value, gradient = loss(point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    scale = 1 / max(float(np.abs(gradient).max()), 1.0)
    for _ in range(_MOST_STEPS):
        step, shares = -gradient, []
        for moved, turned, curvature in reversed(history):
            shares.append(moved @ step / curvature)
            step -= shares[-1] * turned
        step *= scale
        for moved, turned, curvature in history:
            step += (shares.pop() - turned @ step / curvature) * moved
        for _ in range(_MOST_HALVINGS):
            lower, slope = loss(point + step)
            if lower <= value + _SUFFICIENT_DECREASE * (gradient @ step):
                break
            step /= 2
        else:
            break
        point, turned = point + step, slope - gradient
        if value - lower <= tolerance * max(value, 1.0):
            break
        if (curvature := float(step @ turned)) > 0:
            history.append((step, turned, curvature))
            scale = curvature / float(turned @ turned)
        value, gradient = lower, slope
    return point
