"""Tell logits, log-probabilities and probabilities apart, and turn each into logits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from transcal_core.base.arrays import Bools, Floats, row_blocks
from transcal_core.base.errors import InputError, Option
from transcal_core.base.notices import Notice
from transcal_core.data.names import SCORE_KINDS
from transcal_core.data.user_array import UserArray, as_floats, first_cell

LOGITS, PROBABILITIES, LOG_PROBABILITIES = SCORE_KINDS
PERCENTAGES = "percentages"
KINDS = (*SCORE_KINDS, PERCENTAGES)
# Fewer rows of one kind than this could pass for another by chance.
TELLING_ROWS = 30
# What OpenAI's API gives as the log-probability of a token outside its top 20.
UNSEEN = -9999.0
_KIND = Option("score_kind")
_SETTLE = f"say whether they are logits or probabilities with {_KIND}"
_SAMPLE_CELLS = 1 << 15
# fastText adds 0.00001 to every probability.
_ABOVE_ONE = 1 + 1e-4


@dataclass(frozen=True, eq=False)
class Scores:
    """Logits of shape (rows, classes), the kind that they came as, and what a zero counted as."""

    logits: Floats
    kind: str
    zero: float | None = None
    notices: tuple[Notice, ...] = ()


def checked_scores(unchecked: UserArray) -> UserArray:
    """Return scores as a float matrix that has no NaN, no +inf and no wholly masked row."""
    values = as_floats(unchecked)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or not values.shape[1]:
        raise InputError(
            f"{unchecked.where} has shape {values.shape}. Give scores as (rows, classes), or as "
            "one column for a binary model."
        )
    binary = values.shape[1] == 1
    for block in row_blocks(*values.shape):
        part = values[block]
        if np.isfinite(part).all():
            continue
        # Log-odds of +inf mask class 0, as -inf masks class 1.
        bad = np.isnan(part) if binary else np.isnan(part) | np.isposinf(part)
        if bad.any():
            row, column = map(int, np.argwhere(bad)[0])
            cause = "missing (blank or NaN)" if np.isnan(part[row, column]) else "+inf"
            raise InputError(
                f"{unchecked.at(block.start + row, column)}: the score is {cause}. Fill it in or "
                "remove the row; for a masked class, write -inf."
            )
        if not binary and (masked := np.isneginf(part).all(axis=1)).any():
            raise InputError(
                f"{unchecked.at(block.start + int(masked.argmax()))}: every score is -inf, so no "
                "class is left. Remove the row."
            )
    return replace(unchecked, values=values)


def _sample(values: Floats) -> Floats:
    return values[:: max(1, min(values.size // _SAMPLE_CELLS, len(values) // 32))]


def _tolerance(sample: Floats, called: str | None) -> float:
    """Return how far rounding could have moved a row's sum from one."""
    sample = np.clip(sample, 0, 1).astype(np.float64)
    single = sample.astype(np.float32)
    # Half precision leaves the low 13 bits of a float32 empty.
    coarse = called == PROBABILITIES or not (single.view(np.uint32) & 0x1FFF).any()
    least = 0.02 if coarse else 0.002
    for decimals in range(1, 7):
        if np.abs(sample - sample.round(decimals)).max() < 1e-7:
            return float(np.clip(sample.shape[1] * 0.5001 * 10.0**-decimals, least, 0.6))
    return least


def _sums_to(total: float, values: Floats, tolerance: float) -> Bools:
    with np.errstate(over="ignore", invalid="ignore"):
        sums = values.sum(axis=1, dtype=np.float64)
    fits: Bools = (np.abs(sums / total - 1) <= tolerance) & (values.min(axis=1) >= 0)
    fits &= values.max(axis=1) <= total * _ABOVE_ONE
    return fits


def _kind_of_matrix(unchecked: UserArray) -> str:
    values, named = unchecked.values, unchecked.called == PROBABILITIES
    sample = _sample(values)
    for total in (1.0, 100.0):
        tolerance = _tolerance(sample / total, unchecked.called)
        # A few rows of positive logits can sum to about 100 by chance.
        if total == 100 and not named and (len(values) < 20 or tolerance > 0.05):
            continue
        if _sums_to(total, sample, tolerance).mean() < (0.5 if named else 0.8):
            continue
        fits = _sums_to(total, values, tolerance)
        if fits.all():
            return PROBABILITIES
        row = int(fits.argmin())
        raise InputError(
            f"{unchecked.at(row)}: the other rows are probabilities, but this one sums to "
            f"{sum(values[row].tolist()):.4g} and its least value is {values[row].min():.4g}. "
            f"Correct the row, or {_SETTLE}.",
            _KIND,
        )
    if sample.max() <= 1e-6:
        whole = np.isclose(np.exp(sample).sum(axis=1), 1, atol=0.02)
        if (whole | (sample == UNSEEN).any(axis=1)).all() and whole.any():
            return LOG_PROBABILITIES
    # Logits are rarely all fractions; the scores of one model for each class always are.
    fractions = len(values) >= TELLING_ROWS and sample.max() <= _ABOVE_ONE
    if (named or (unchecked.called == "scores" and fractions)) and values.min() >= 0:
        row = int(_sums_to(1.0, values, 0.02).argmin())
        raise InputError(
            f"{unchecked.at(row)}: the probabilities sum to {sum(values[row].tolist()):.4g}, not "
            f"1. Give a column for every class, or {_SETTLE}; probabilities are then renormalised.",
            _KIND,
        )
    return LOGITS


def _kind_of_column(splits: Sequence[UserArray], expected: str | None) -> str:
    """Judge one column by its name, then by its values, then by the kind that it had before."""
    called = next((each.called for each in splits if each.called in SCORE_KINDS), None)
    low, high = min(each.values.min() for each in splits), max(each.values.max() for each in splits)
    telling = sum(len(each.values) for each in splits) >= TELLING_ROWS
    shares = [np.mean((each.values >= 0) & (each.values <= _ABOVE_ONE)) for each in splits]
    in_percent = low >= 0 and high <= 100 and max(shares) < 0.95
    if called:
        by_name = called == PROBABILITIES and in_percent and telling
        return PERCENTAGES if by_name or (expected == PERCENTAGES and called != LOGITS) else called
    if expected and (not telling or (expected == PERCENTAGES and in_percent)):
        return expected
    if min(shares) == 1:
        return PROBABILITIES
    whole = [len(each.values) >= TELLING_ROWS for each in splits]
    if min(shares) > 0.95 or any(share == 1 for share in np.compress(whole, shares)):
        odd = splits[int(np.argmin(shares))]
        row, _ = first_cell(odd.values, lambda part: (part < 0) | (part > _ABOVE_ONE)) or (0, 0)
        raise InputError(
            f"{odd.at(row)}: {odd.values[row, 0]:.4g} is not a probability, though other scores "
            f"seem to be. Correct it, or {_SETTLE}.",
            _KIND,
        )
    if low >= 0 and telling and expected != LOGITS and splits[0].called == "scores":
        option = Option("score_kind", PERCENTAGES if high <= 100 else LOGITS)
        raise InputError(
            f"{splits[0].where}: the scores run from {low:.4g} to {high:.4g}, which suits neither "
            "probabilities nor log-odds. Give one of those, or percentages from 0 to 100. If they "
            f"are {option.value} already, say so with {option}.",
            option,
        )
    return LOGITS


def kinds_of(splits: Sequence[UserArray], expected: str | None = None) -> list[str]:
    """Infer the kind of each split's checked scores."""
    # One column cannot speak for itself, so the splits are judged together.
    lone = [each for each in splits if each.values.shape[1] == 1]
    named = [[each for each in lone if each.called == other.called] for other in splits]
    return [
        _kind_of_column(alike if each.called in SCORE_KINDS else lone, expected)
        if each.values.shape[1] == 1
        else _kind_of_matrix(each)
        for each, alike in zip(splits, named, strict=True)
    ]


def _probabilities(unchecked: UserArray, kind: str) -> Floats:
    """Return one column a class; their rows need not sum to one."""
    values: Floats = unchecked.values
    binary = values.shape[1] == 1
    if kind == LOG_PROBABILITIES:
        values = np.exp(np.minimum(values, 1), dtype=np.float64)
    if kind == PERCENTAGES:
        values = values / 100
    top = _ABOVE_ONE if binary else np.inf
    if cell := first_cell(values, lambda part: (part < 0) | (part > top)):
        raise InputError(
            f"{unchecked.at(*cell)}: {unchecked.values[cell]:.6g} is out of range for {kind}. "
            f"Correct it, or {_SETTLE}.",
            _KIND,
        )
    if binary:
        return np.hstack([1 - np.minimum(values, 1), np.minimum(values, 1)])
    with np.errstate(over="ignore"):
        sums = values.sum(axis=1)
    if not sums.all():
        raise InputError(
            f"{unchecked.at(int(sums.argmin()))}: every probability is 0. Remove the row."
        )
    return values / 100 if 40 < np.median(sums) < 160 else values


def _log(probabilities: Floats, zero: float) -> tuple[Floats, int]:
    logits, zeros = np.empty(probabilities.shape, probabilities.dtype), 0
    for block in row_blocks(*probabilities.shape):
        part = probabilities[block].astype(np.float64)
        empty = part == 0
        zeros += int(empty.sum())
        part[empty] = zero
        logits[block] = np.log(part) - np.log(part.sum(axis=1, keepdims=True))
    return logits, zeros


def _smallest_positive(values: Floats) -> float:
    parts = (values[block] for block in row_blocks(*values.shape))
    return min(float(part.min(initial=1, where=part > 0)) for part in parts)


def _has_unseen(values: Floats) -> bool:
    """Say whether some log-probabilities stand for a token that was too unlikely to be listed."""
    return bool(values.max() <= 1e-6 and first_cell(values, lambda part: part == UNSEEN))


def _log_odds(column: Floats) -> Floats:
    certain = np.isposinf(column)
    return np.hstack([np.where(certain, -column, 0), np.where(certain, 0, column)])


def to_logits(
    splits: Sequence[UserArray],
    kind: str | None = None,
    zero: float | None = None,
    expected: str | None = None,
) -> tuple[list[Floats], list[str], float | None, tuple[Notice, ...]]:
    """Convert checked scores. Return the logits, their kinds, the value of zero, and notices."""
    if zero is not None and not 0 < zero < 1:
        raise InputError(f"The value that stands for zero must lie between 0 and 1, not {zero}.")
    if kind not in (None, *KINDS):
        raise InputError(f"Unknown kind of scores {kind!r}. Use {', '.join(KINDS)}.")
    kinds = [kind] * len(splits) if kind else kinds_of(splits, expected)
    shares = {
        index: _probabilities(unchecked, LOG_PROBABILITIES if found == LOGITS else found)
        for index, (unchecked, found) in enumerate(zip(splits, kinds, strict=True))
        if found in (PROBABILITIES, PERCENTAGES)
        or (found == LOG_PROBABILITIES and unchecked.values.shape[1] == 1)
        or (LOG_PROBABILITIES in (found, unchecked.called) and _has_unseen(unchecked.values))
    }
    if shares and zero is None:
        zero = max(min(map(_smallest_positive, shares.values())) / 2, 5e-324)
    logits, zeros = [], 0
    for index, unchecked in enumerate(splits):
        if index in shares and zero is not None:
            values, count = _log(shares.pop(index), zero)
            zeros += count
        else:
            values = (
                _log_odds(unchecked.values) if unchecked.values.shape[1] == 1 else unchecked.values
            )
        logits.append(values)
    notices = _notices(splits, kinds, forced=kind is not None)
    if zeros:
        message = f"{zeros:,} probabilities are 0 or unseen; each counts as {zero:.3g}."
        advice = "Rounding changes the fit: export logits or unrounded probabilities if you can."
        notices.append(Notice("zero-probabilities", message, advice))
    return logits, kinds, zero, tuple(notices)


def as_logits(
    unchecked: UserArray,
    *,
    kind: str | None = None,
    expected: str | None = None,
    zero: float | None = None,
) -> Scores:
    """Turn scores of shape (rows, classes), or one binary column, into logits.

    `kind` is the user's word, and `expected` the kind that one column had before. `zero` stands
    for a probability of exactly 0, by default half the smallest positive one. Float32 and float64
    logits are not copied.
    """
    unchecked = checked_scores(unchecked)
    rows, width = unchecked.values.shape
    if not rows:
        return Scores(np.empty((0, max(2, width))), kind or LOGITS, zero)
    logits, kinds, zero, notices = to_logits([unchecked], kind, zero, expected)
    return Scores(logits[0], kinds[0], zero, notices)


def _notices(splits: Sequence[UserArray], kinds: list[str], forced: bool) -> list[Notice]:
    notices = []
    pairs = list(zip(splits, kinds, strict=True))

    def assumed(code: str, message: str) -> Notice:
        return Notice(code, message, f"If that is wrong, {_SETTLE}.", options=(_KIND,))

    if PROBABILITIES in kinds and not forced:
        told = all(unchecked.called == kind for unchecked, kind in pairs if kind == PROBABILITIES)
        message = "The scores are probabilities; their logarithms serve as logits."
        code = "probabilities-detected"
        notices.append(Notice(code, message, level="info") if told else assumed(code, message))
    if LOG_PROBABILITIES in kinds and not forced:
        message = "The scores are log-probabilities, which serve as logits."
        notices.append(Notice("log-probabilities-detected", message, level="info"))
    if len(set(kinds)) > 1:
        found = "; ".join(f"{unchecked.where} holds {kind}" for unchecked, kind in pairs)
        message = f"The scores are of different kinds: {found}."
        notices.append(Notice("mixed-scores", message, "Check that one model made them all."))
    if not forced and any(g.called == PROBABILITIES and kind == LOGITS for g, kind in pairs):
        message = "Scores named as probabilities have negative values, so they are read as logits."
        notices.append(assumed("logits-detected", message))
    if lone := [(unchecked, kind) for unchecked, kind in pairs if unchecked.values.shape[1] == 1]:
        odds = lone[0][1] == LOGITS
        meaning = "log-odds" if odds else "probability"
        message = f"One score column means a binary model: it is the second class's {meaning}."
        if odds and not forced and all(0 <= g.values.min() <= g.values.max() <= 1 for g, _ in lone):
            notices.append(assumed("binary-scores", f"{message} All lie in [0, 1]."))
        elif not odds and all(len(g.values) > 9 and g.values.min() >= 0.5 for g, _ in lone):
            advice = "If it is the confidence in a predicted class, give every class's score."
            notices.append(Notice("binary-scores", f"{message} None is below 0.5.", advice))
        else:
            notices.append(Notice("binary-scores", message, level="info"))
    return notices
