"""What a method is given, what it returns, and how the table describes it."""

from collections.abc import Mapping
from dataclasses import dataclass

from numpy.typing import ArrayLike

from transcal_core.notices import Notice
from transcal_core.problem import WeightChoice
from transcal_core.transforms import Transform

ClassMix = str | Mapping[str, float] | ArrayLike


@dataclass(frozen=True, eq=False)
class Options:
    """The user's settings. None of them holds a target label."""

    weights: WeightChoice = None
    class_mix: ClassMix = "unknown"


@dataclass(frozen=True, eq=False)
class Fit:
    """A method's result, before it is wrapped as a calibrator."""

    transform: Transform
    lambda_: float | None = None
    estimated_accuracy: float | None = None
    accuracy_interval: tuple[float, float] | None = None
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Method:
    """One row of the table of methods."""

    title: str
    summary: str
    function: str
    """`module:function` within this package, imported when first fitted."""
    changes_predictions: bool = False
