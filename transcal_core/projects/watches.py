"""The metrics that a project watches, each with its tolerance and direction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, cast, get_args

from transcal_core.analysis.metric_table import METRICS
from transcal_core.base.errors import InputError
from transcal_core.data.user_array import listed, quoted

DEFAULT_TOLERANCE = 0.05
_DEFAULT_METRICS = ("accuracy", "recall", "precision", "roc_auc")
Direction = Literal["down", "up", "both"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
Metrics = str | Sequence[str] | None
"""Each is NAME, NAME:TOLERANCE or NAME:TOLERANCE:DIRECTION."""


@dataclass(frozen=True)
class Watch:
    metric: str
    tolerance: float
    direction: Direction
    """Which way a move raises an alert."""

    @property
    def signs(self) -> tuple[int, ...]:
        return {"down": (-1,), "up": (1,), "both": (-1, 1)}[self.direction]


def default_direction(metric: str) -> Direction:
    if metric == "positive_rate":
        return "both"
    return "down" if METRICS[metric].higher_is_better else "up"


def watches_of(
    metrics: Metrics, tolerance: float | None, defined: Collection[str], old: Sequence[Watch] = ()
) -> tuple[Watch, ...]:
    """Check what the user asks to watch. What is left out stays as in `old`, or is the default."""
    before = {each.metric: each for each in old}
    if metrics is None:
        metrics = list(before) or [name for name in _DEFAULT_METRICS if name in defined]
    found = {}
    for text in [metrics] if isinstance(metrics, str) else metrics:
        name, own, direction = [*map(str.strip, str(text).split(":", 2)), "", ""][:3]
        if name not in defined:
            raise InputError(
                f"There is no metric {quoted(name)} for this reference. Use {listed(defined, 12)}."
            )
        usual = before.get(name, Watch(name, DEFAULT_TOLERANCE, default_direction(name)))
        if direction not in ("", *DIRECTIONS):
            raise InputError(f"{quoted(direction)} is no direction. Use {listed(DIRECTIONS)}.")
        allowed = _fraction(own or (usual.tolerance if tolerance is None else tolerance))
        found[name] = Watch(name, allowed, cast("Direction", direction or usual.direction))
    if not found:
        raise InputError("A project watches at least one metric. Name one, such as accuracy.")
    return tuple(found.values())


def _fraction(value: object) -> float:
    try:
        if isinstance(value, Real | str) and 0 <= float(value) < 1:
            return float(value)
    except ValueError:
        pass
    raise InputError(f"The tolerance is {value!r}. Give a fraction: 0.05 is 5 points.")
