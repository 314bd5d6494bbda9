"""The settings of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from numpy.typing import ArrayLike

from transcal_core.base.errors import InputError
from transcal_core.data.user_array import listed, number
from transcal_core.estimation.problem import WeightChoice
from transcal_core.estimation.tuning import TUNING, Tuning


@dataclass(frozen=True)
class BaseRate:
    """The class mix of a binary model, stated as the share of its positive class."""

    rate: float
    positive_class: object

    def shares(self, classes: tuple[str, ...]) -> list[float]:
        if len(classes) != 2 or not 0 <= self.rate <= 1:
            raise InputError(
                f"The class mix is the one number {self.rate:g}, which must be the positive rate "
                "of a model with two classes, from 0 to 1. Otherwise give one share for each class."
            )
        second = Options(positive_class=self.positive_class).positive_position(classes) == 1
        return [1 - self.rate, self.rate] if second else [self.rate, 1 - self.rate]


ClassMix = str | Mapping[str, float] | ArrayLike | BaseRate


@dataclass(frozen=True, eq=False)
class Options:
    """The user's settings. None of them holds a target label."""

    weights: WeightChoice = None
    class_mix: ClassMix = "unknown"
    positive_class: object = None
    """Of two classes, by name or position. The default is the second."""
    decision_threshold: float | None = None
    """The model's own probability of the positive class from which it predicts that class."""
    self_trained: bool | None = None
    """Whether the model was trained to be confident on the target rows. None is not known."""
    tuning: Tuning = TUNING
    """The fitted constants. Only the benchmark sets others, to score a family without its own."""

    def __post_init__(self) -> None:
        if isinstance(self.class_mix, Real):
            rate = BaseRate(float(self.class_mix), self.positive_class)
            object.__setattr__(self, "class_mix", rate)

    def positive_position(self, classes: tuple[str, ...]) -> int | None:
        """Check both binary settings, and return the positive class. None with more classes."""
        chosen, threshold = self.positive_class, self.decision_threshold
        if len(classes) != 2:
            if chosen is None and threshold is None:
                return None
            raise InputError(
                "A positive class and a decision threshold are for models with two classes, and "
                f"this one has {len(classes):,}. Leave them out."
            )
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise InputError(
                f"The decision threshold is {threshold!r}. Give a probability from 0 to 1."
            )
        if chosen is None:
            return 1
        text, values = str(chosen), [number(name) for name in classes]
        if text in classes:
            return classes.index(text)
        value = {"True": 1.0, "False": 0.0}.get(text, number(text))
        if value is not None and value in values:
            return values.index(value)
        if value in (0, 1) and values == [None, None]:
            return int(value)
        raise InputError(f"The positive class {text!r} is not one of {listed(classes)}.")
