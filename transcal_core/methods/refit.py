"""A temperature and an offset a class, fitted on target labels and shrunk toward `auto`."""

from dataclasses import dataclass

import numpy as np
import scipy

from transcal_core.base.arrays import Floats, Ints, sample_rows
from transcal_core.base.errors import InputError, Option
from transcal_core.base.notices import Notice
from transcal_core.base.progress import announce
from transcal_core.base.softmax import gaps
from transcal_core.data import ShiftData, TargetLabels
from transcal_core.data.labels import NONE_OF_THESE
from transcal_core.estimation.accuracy.assessment import assess
from transcal_core.estimation.accuracy.balanced import balancing_factors
from transcal_core.estimation.accuracy.class_mix import source_mix, stated_mix
from transcal_core.estimation.accuracy.probabilities import probabilities32
from transcal_core.estimation.options import Options
from transcal_core.estimation.problem import Problem
from transcal_core.methods.base import Fit, Replace
from transcal_core.methods.transforms import MASK_GAP, Affine

FOLDS = 5
# A fit holds at most this many rows × classes, but never fewer rows than the second number.
_MOST_CELLS, _LEAST_ROWS = 1 << 21, 2000
# Balancing is unbounded for a class that the model never favours.
_LARGEST_BALANCE = 5.0
_SAMPLE, _RANDOM = Option("labelled_rows"), Option("random")
_NO_LABELS = (
    f"refit needs target labels. Label a random sample of rows, and give it with {_SAMPLE}."
)


@dataclass(frozen=True)
class Priors:
    """The standard deviations of Gaussian priors that are centred on `auto`."""

    log_temperature: float
    offset: float
    """Of each class's own offset."""
    balance: float
    """Of the one multiple of the offsets that would restore the expected class mix. All labels
    inform it, so it helps when there are few labels a class."""


# Chosen by `python -m benchmarks.labels`, which says so when they no longer fit.
PRIORS = Priors(log_temperature=0.5, offset=0.7, balance=0.7)


def lacks(data: ShiftData, sample: TargetLabels | None) -> InputError | None:
    known = TargetLabels.of(data, sample)
    if known.representative:
        return None
    if not known:
        return InputError(_NO_LABELS, _SAMPLE)
    return InputError(
        f"refit needs a random sample of target labels, and only {len(known):,} rows have a label. "
        f"If they were drawn at random, say so with {_RANDOM}.",
        _RANDOM,
    )


def fit(problem: Problem, options: Options, sample: TargetLabels | None) -> Fit:
    if sample is None:
        raise InputError(_NO_LABELS, _SAMPLE)
    transform = Refitter(problem, options).fit(sample.rows, sample.labels)
    used = min(len(sample.rows), _most_rows(problem))
    notice = Notice(
        "may-change-predictions",
        f"A temperature and an offset for each class were fitted on {used:,} target labels. The "
        "offsets may change predictions.",
        "Wherever those rows are measured, they are scored out of fold.",
        "info",
    )
    return Fit(transform, notices=(notice,))


class Refitter:
    """What all fits on one problem share. None of it has seen a target label."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem = problem
        self.temperature = assess(problem, options).temperature
        logits = problem.data.target_logits
        stated = stated_mix(problem, options.class_mix)
        some = logits[sample_rows(len(logits), _most_rows(problem))]
        factors = balancing_factors(
            probabilities32(some, self.temperature),
            source_mix(problem) if stated is None else stated,
        )
        logs = np.log(factors, dtype=np.float64)
        self.balance = np.clip(logs - np.median(logs), -_LARGEST_BALANCE, _LARGEST_BALANCE)

    def fit(self, rows: Ints, labels: Ints, priors: Priors = PRIORS) -> Affine:
        """Return the most probable map, given the labels of these target rows."""
        kept = sample_rows(len(rows), _most_rows(self.problem))
        scaled = gaps(self.problem.data.target_logits[rows[kept]]) / self.temperature
        scale, offsets = _most_probable(scaled, labels[kept], self.balance, priors)
        weights = np.full(len(offsets), scale / self.temperature)
        return Affine(weights, offsets, MASK_GAP * self.temperature, log_softmax=True)


def out_of_fold(problem: Problem, options: Options, labelled: TargetLabels) -> Replace:
    """Fit without each fold in turn, so that no row's label has a part in its probabilities."""
    logits, refitter = problem.data.target_logits, Refitter(problem, options)
    folds = np.random.default_rng(0).permutation(len(labelled.rows)) % FOLDS
    fold_of = np.full(len(logits), -1)
    fold_of[labelled.rows] = folds
    transforms = [
        refitter.fit(labelled.rows[folds != fold], labelled.labels[folds != fold])
        for fold in range(FOLDS)
    ]

    def replace(probabilities: Floats, rows: slice | Ints) -> Floats:
        for fold, transform in enumerate(transforms):
            if (own := fold_of[rows] == fold).any():
                probabilities[own] = transform(logits[rows][own])
        return probabilities

    return replace


def _most_rows(problem: Problem) -> int:
    return max(_LEAST_ROWS, _MOST_CELLS // problem.data.n_classes)


def _most_probable(
    scaled: Floats, labels: Ints, balance: Floats, priors: Priors
) -> tuple[float, Floats]:
    """Return the scale and the offsets of softmax(scale × `scaled` + offsets)."""
    possible, every = scaled >= -MASK_GAP, np.arange(len(labels))
    # A row of no class, or of one that the model rules out, says only that its answer is wrong.
    wrong = (labels == NONE_OF_THESE) | ~possible[every, np.maximum(labels, 0)]
    rivals = possible & (np.arange(scaled.shape[1]) != scaled.argmax(axis=1)[:, None])
    usable = ~wrong | rivals.any(axis=1)
    scaled, labels = np.where(possible, scaled, 0.0)[usable], labels[usable]
    mask = np.where(possible[usable], 0.0, -np.inf)
    rival_mask = np.where(rivals[usable & wrong], 0.0, -np.inf)
    wrong = wrong[usable]
    truth = (np.flatnonzero(~wrong), labels[~wrong])

    def unpack(standard: Floats) -> tuple[float, Floats]:
        offsets = priors.balance * standard[1] * balance + priors.offset * standard[2:]
        return float(np.exp(priors.log_temperature * standard[0])), offsets

    def loss(standard: Floats) -> tuple[float, Floats]:
        announce("Fitting refit")
        scale, offsets = unpack(standard)
        mapped = scale * scaled + offsets + mask
        total, residual = _log_sum_and_softmax(mapped)
        of_rivals, among_rivals = _log_sum_and_softmax(mapped[wrong] + rival_mask)
        residual[truth] -= 1.0
        residual[wrong] -= among_rivals
        by_offsets = residual.sum(axis=0)
        by_log_scale = scale * np.vdot(residual, scaled)
        gradient = np.r_[
            priors.log_temperature * by_log_scale,
            priors.balance * by_offsets @ balance,
            priors.offset * by_offsets,
        ]
        value = total - of_rivals - mapped[truth].sum() + standard @ standard / 2
        return float(value), gradient + standard

    # Parameters are in units of their priors. The bounds only keep a line search finite.
    start = np.zeros(len(balance) + 2)
    bounds = scipy.optimize.Bounds(-50, 50)
    found = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
    )
    return unpack(found.x)


def _log_sum_and_softmax(logits: Floats) -> tuple[float, Floats]:
    """Return the sum over rows of log-sum-exp, and the softmax."""
    top = logits.max(axis=1, keepdims=True)
    powers = np.exp(logits - top)
    sums = powers.sum(axis=1, keepdims=True)
    return float((top + np.log(sums)).sum()), powers / sums
