"""A data set without its target labels, and the results that methods share."""

import numpy as np
from numpy.typing import ArrayLike

from transcal_core.base.arrays import Bools, Floats, Ints
from transcal_core.base.errors import InputError
from transcal_core.base.memo import Memo, cached_attribute
from transcal_core.base.notices import Notice
from transcal_core.base.softmax import top_confidence, unmasked
from transcal_core.data import ShiftData
from transcal_core.data.answers import needs_every_score
from transcal_core.estimation.answer_curve import AnswerCurve, fit_curve
from transcal_core.estimation.confidence_curve import ConfidenceCurve
from transcal_core.estimation.domain_classifier import (
    DomainScores,
    cross_fit,
    domain_auc,
    fit_and_score,
)
from transcal_core.estimation.score_weights import fit_on_scores
from transcal_core.estimation.source_temperature import nll_temperature
from transcal_core.estimation.weights import Weights, weight_faults

WeightChoice = str | ArrayLike | None

_ON_LOGITS = Notice(
    "weights-from-logits",
    "There are no features, so the shift was judged from the model's outputs.",
    "Add features to see shifts that the outputs hide.",
    "info",
)
_NO_TRAINING_SPLIT = Notice(
    "weights-cross-fitted",
    "There are no training features, so weights are cross-fitted on the validation rows.",
    level="info",
)
_NOT_CONVERGED = Notice(
    "weights-not-converged",
    "The model behind the weights stopped at its limit of steps, so they are approximate.",
    "Features of very different scales cause this; standardise them.",
)
_LACKING = {
    "user": "The data holds no weights of your own. Add a source_val_weights array or a weight "
    "column.",
    "scores": needs_every_score("Weighting on scores").message,
    "published": "Published weights need training, validation and target features. Add them, or "
    "use cross-fitted weights.",
}


class Problem:
    """All that a label-free method is given. Each result is computed once, when first needed."""

    def __init__(self, data: ShiftData, same_source: "Problem | None" = None) -> None:
        """`same_source` is an earlier problem with the same source rows, whose work is reused."""
        self.data = data.without_target_labels()
        self.once = Memo(512)
        """`once(key, compute)` calls `compute` only the first time that `key` is seen."""
        self.once_on_source: Memo = Memo(32) if same_source is None else same_source.once_on_source
        """The same, for results that no target row affects."""

    @cached_attribute
    def val_predictions(self) -> Ints:
        predictions: Ints = self.data.source_val_logits.argmax(axis=1)
        return predictions

    @cached_attribute
    def target_predictions(self) -> Ints:
        predictions: Ints = self.data.target_logits.argmax(axis=1)
        return predictions

    @cached_attribute
    def val_correct(self) -> Bools:
        correct: Bools = self.val_predictions == self.data.source_val_labels
        return correct

    @property
    def source_accuracy(self) -> float:
        return float(self.val_correct.mean())

    @cached_attribute
    def source_fit(self) -> tuple[float, tuple[Notice, ...]]:
        """The source-NLL temperature and its notices."""
        if self.data.has_answers:
            raise needs_every_score("A temperature")
        logits, labels = self.data.source_val_logits, self.data.source_val_labels
        return self.once_on_source("temperature", lambda: nll_temperature(logits, labels))

    @property
    def source_temperature(self) -> float:
        return self.source_fit[0]

    @property
    def source_notices(self) -> tuple[Notice, ...]:
        return () if self.data.has_answers else self.source_fit[1]

    @property
    def source_curve(self) -> AnswerCurve:
        """For answers with one confidence, what the temperature is for logits."""
        logits = self.data.source_val_logits
        return self.once_on_source("curve", lambda: fit_curve(logits, self.val_correct))

    def calibrated_on_source(self, logits: Floats) -> Floats:
        """Return the confidence of some rows, as calibrated on the validation rows."""
        if self.data.has_answers:
            return self.source_curve.chances(logits)
        return top_confidence(logits, self.source_temperature)

    @cached_attribute
    def source_confidence(self) -> float:
        """Mean validation confidence at the source temperature: TransCal's c."""
        logits = self.data.source_val_logits
        return self.once_on_source(
            "confidence", lambda: float(self.calibrated_on_source(logits).mean())
        )

    @cached_attribute
    def target_curve(self) -> ConfidenceCurve:
        """Mean target confidence against temperature."""
        if self.data.has_answers:
            raise needs_every_score("A temperature")
        return ConfidenceCurve.whole(self.data.target_logits)

    def temperature_for(self, accuracy: float) -> float:
        """Return the T at which mean target confidence is `accuracy`, kept just above chance."""
        return float(self.temperatures_for(np.array([accuracy]))[0])

    def temperatures_for(self, accuracies: Floats) -> Floats:
        """Return `temperature_for` each accuracy."""
        return self.target_curve.solve(np.clip(accuracies, 1 / self.data.n_classes + 0.01, 0.999))

    @property
    def has_features(self) -> bool:
        return self.data.source_val_features is not None and self.data.target_features is not None

    def representations(self) -> tuple[Floats, Floats]:
        """Return validation and target features, or the logits in their place."""
        data = self.data
        if data.source_val_features is not None and data.target_features is not None:
            return data.source_val_features, data.target_features
        return self.outputs()

    def outputs(self) -> tuple[Floats, Floats]:
        """Return finite validation and target logits. For answers: log-odds, and which class."""
        sides = self.data.source_val_logits, self.data.target_logits
        if not self.data.has_answers:
            return unmasked(sides[0]), unmasked(sides[1])
        val, target = (
            np.column_stack([self.source_curve.log_odds(side), np.isfinite(side)]) for side in sides
        )
        return val, target

    @cached_attribute
    def domain_scores(self) -> DomainScores:
        """Out-of-fold log-odds of being a target row, for validation and target rows."""
        return cross_fit(*self.representations())

    @cached_attribute
    def domain_auc(self) -> float:
        return domain_auc(self.domain_scores)

    @property
    def weight_kinds(self) -> tuple[str, ...]:
        """The kinds of weights that this data allows, the default first."""
        allowed = {
            "user": self.data.source_val_weights is not None,
            "published": self.has_features and self.data.source_train_features is not None,
            "cross-fitted": True,
            "scores": not self.data.has_answers,
        }
        return tuple(kind for kind in allowed if allowed[kind])

    def weight_kind(self, choice: WeightChoice) -> str:
        """Return the kind of weights that a choice stands for."""
        if choice is None:
            return self.weight_kinds[0]
        return choice if isinstance(choice, str) else "user"

    def weights(self, choice: WeightChoice = None) -> Weights:
        """Return the weights of a kind, the default kind for None, or an array as it is."""
        if choice is not None and not isinstance(choice, str):
            return Weights.from_user(choice, len(self.data.source_val_labels))
        self.check_weights(choice)
        kind = self.weight_kind(choice)
        return self.once(("weights", kind), lambda: self._fit_weights(kind))

    def check_weights(self, choice: WeightChoice) -> None:
        """Refuse weights that cannot be had, without fitting any."""
        if choice is not None and not isinstance(choice, str):
            Weights.from_user(choice, len(self.data.source_val_labels))
        elif choice is not None and choice not in self.weight_kinds:
            kinds = "'published', 'cross-fitted', 'scores' or an array"
            unknown = f"Unknown weights {choice!r}. Use {kinds}."
            raise InputError(_LACKING.get(choice, unknown))

    def faults_of(self, weights: Weights) -> tuple[Notice, ...]:
        """Return the reasons not to trust these weights."""
        if weights.kind == "user":
            return weight_faults(weights, 0.5)
        if weights.kind == "scores":
            return weight_faults(weights, domain_auc(self._domains_by_scores))
        return weight_faults(weights, self.domain_auc)

    @cached_attribute
    def _domains_by_scores(self) -> DomainScores:
        return fit_on_scores(self.data, self.source_temperature)

    def _fit_weights(self, kind: str) -> Weights:
        data = self.data
        if kind == "user" and data.source_val_weights is not None:
            return Weights.from_user(data.source_val_weights, len(data.source_val_labels))
        if kind == "published" and data.source_train_features is not None:
            validation, target = self.representations()
            logs, converged = fit_and_score(data.source_train_features, target, validation)
            return Weights.from_logs("published", logs, () if converged else (_NOT_CONVERGED,))
        if kind == "scores":
            return Weights.from_logs("scores", self._domains_by_scores.source)
        scores = self.domain_scores
        notices = self.substitutes + (() if scores.converged else (_NOT_CONVERGED,))
        return Weights.from_logs("cross-fitted", scores.source, notices)

    @property
    def substitutes(self) -> tuple[Notice, ...]:
        """Say what stands in for missing features or a missing training split."""
        if not self.has_features:
            return (_ON_LOGITS,)
        return (_NO_TRAINING_SPLIT,) if self.data.source_train_features is None else ()

    @cached_attribute
    def val_class_mix(self) -> Floats:
        """The share of each class among the validation labels."""
        labels = self.data.source_val_labels
        return np.bincount(labels, minlength=self.data.n_classes) / len(labels)
