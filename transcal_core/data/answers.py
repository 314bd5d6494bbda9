"""Answers that each come with one confidence, where other models give a score for every class.

They are held as log-probabilities of shape (rows, classes + 1). The answer's column has the log of
its confidence and every other is -inf, which here means unseen. The last column is for answers
that are no class.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from transcal_core.base.arrays import Floats, Ints
from transcal_core.base.errors import InputError, Option
from transcal_core.base.logistic import sigmoid
from transcal_core.base.notices import Notice
from transcal_core.data.labels import MARKS, plain_answer, plain_label
from transcal_core.data.score_kinds import (
    KINDS,
    LOG_PROBABILITIES,
    LOGITS,
    PERCENTAGES,
    PROBABILITIES,
    Scores,
)
from transcal_core.data.user_array import (
    UserArray,
    as_floats,
    as_user_array,
    listed,
    one_a_row,
    quoted,
)

NO_CLASS = "(no class)"
# Confidences keep this many decimals, so that a stated 0.8 comes back from its log as 0.8.
DECIMALS = 12
MOST_CELLS = 1 << 28
# A confidence that never exceeds this may be on a scale of 5 or 10, and not in percent.
_LEAST_PERCENT = 10
_KIND, _NAMES = Option("score_kind"), Option("class_names")
_OPEN = "If the answers are open text, give a column called correct in place of the labels."


def needs_every_score(what: str) -> InputError:
    return InputError(
        f"{what} needs a score for every class, and this model gives only its answer and one "
        "confidence."
    )


def as_answers(predictions: Any, confidences: Any, where: str) -> UserArray:
    """Pair answers with their confidences. Open answers have no `predictions`."""
    sure = one_a_row(as_user_array(confidences, where))
    said = None if predictions is None else one_a_row(as_user_array(predictions, where)).values
    if sure.values.ndim != 1 or (said is not None and said.shape != sure.values.shape):
        found = "" if said is None else f" and predictions of shape {said.shape}"
        raise InputError(
            f"{where} has confidences of shape {sure.values.shape}{found}. Give one of each a row."
        )
    pairs = np.empty((len(sure.values), 2), dtype=object)
    pairs[:, 0], pairs[:, 1] = MARKS[1] if said is None else said, sure.values
    return replace(sure, values=pairs, names=MARKS if said is None else None, form="answers")


def confidences_of(logits: Floats) -> Floats:
    """Return each row's confidence in its answer."""
    found: Floats = np.exp(logits.max(axis=1), dtype=np.float64).round(DECIMALS)
    return found


def holds_answers(values: Any, classes: int) -> bool:
    """Say whether a matrix is in the form that answers are held in."""
    if values.dtype.kind != "f" or values.shape[1:] != (classes,):
        return False
    return bool((np.isneginf(values).sum(axis=1) == classes - 1).all() and (values <= 0).all())


def read_answers(
    unchecked: UserArray, classes: Sequence[str], kind: str | None, expected: str | None = None
) -> Scores:
    """Return answers as they are held. `classes` is without `NO_CLASS`.

    `kind` is the user's word for the confidences, and `expected` the kind that they had before.
    """
    rows = len(unchecked.values)
    if rows * len(classes) > MOST_CELLS:
        raise InputError(
            f"{unchecked.where} has {rows:,} answers in {len(classes):,} classes, and the limit is "
            f"{MOST_CELLS:,} for the two multiplied. Give fewer rows, or a column called correct "
            "in place of the labels."
        )
    confidences, kind = _confidences(unchecked, kind, expected)
    positions, strays = _positions(unchecked, classes)
    logits = np.full((rows, len(classes) + 1), -np.inf)
    logits[np.arange(rows), positions] = np.log(np.maximum(confidences, 10.0 ** -(DECIMALS + 1)))
    if not strays:
        return Scores(logits, kind)
    message = (
        f"{unchecked.where}: {np.count_nonzero(positions == len(classes)):,} answers are no class, "
        f"and count as wrong ({listed(strays)})."
    )
    advice = f"If some of these are classes, list every class with {_NAMES}."
    return Scores(
        logits, kind, None, (Notice("answers-of-no-class", message, advice, "info", (_NAMES,)),)
    )


def two_class_scores(unchecked: UserArray, classes: tuple[str, ...]) -> UserArray:
    """Return both probabilities of a model that gives one of two classes and its probability."""
    positions, strays = _positions(unchecked, classes)
    if strays:
        place = unchecked.at(int(positions.argmax()))
        raise InputError(
            f"{place}: the predicted class {quoted(strays[0])} is not one of {listed(classes)}. "
            "Correct it."
        )
    top = _as_numbers(unchecked)[:, None]
    both = np.where(positions[:, None] == np.arange(2), top, 1 - top)
    return UserArray(both, unchecked.where, unchecked.row_name, None, classes, PROBABILITIES)


def refuse_unlisted(splits: Sequence[UserArray], classes: Sequence[str], rarest: int) -> None:
    """Refuse answers that may be of a class which the validation labels happen to lack.

    The first split is the validation rows, and `rarest` counts those of the rarest label. A class
    with one row shows that others may have none.
    """
    for each in splits:
        positions, strays = _positions(each, classes)
        if each is splits[0] and (positions == len(classes)).all():
            raise InputError(
                f"{each.where}: no answer is one of the labels. The answers are {listed(strays)}, "
                f"and the labels {listed(classes)}. If the labels are positions, list the classes "
                f"in their order with {_NAMES}. {_OPEN}",
                _NAMES,
            )
        if rarest == 1 and (worded := [text for text in strays if text]):
            raise InputError(
                f"{each.where}: the answers {listed(worded)} are not among the validation labels, "
                f"which are too few to show every class. List the classes with {_NAMES}. {_OPEN}",
                _NAMES,
            )


def _positions(unchecked: UserArray, classes: Sequence[str]) -> tuple[Ints, list[str]]:
    """Return each answer's class, and the answers that are none, which get the next position."""
    import pandas as pd

    if (unchecked.names == MARKS) != (tuple(classes) == MARKS):
        found = "no column of answers" if unchecked.names == MARKS else "answers that are classes"
        raise InputError(
            f"{unchecked.where} has {found}, and the classes are {listed(classes)}. Give the same "
            "columns as for the validation rows."
        )
    codes, distinct = pd.factorize(unchecked.values[:, 0], use_na_sentinel=False)
    texts = ["" if pd.isna(each) else str(each).strip() for each in distinct]
    known: dict[str, int] = {}
    numbers = all(plain_answer(text).isdigit() for text in texts if text)
    if numbers and not any(plain_answer(name).isdigit() for name in classes):
        known = {str(at): at for at in range(len(classes))}
    for spell in (plain_answer, plain_label, str):
        known |= {spell(name): at for at, name in enumerate(classes)}
    found_at = [
        next(
            (known[key] for key in (text, plain_label(text), plain_answer(text)) if key in known),
            -1,
        )
        for text in texts
    ]
    positions = np.array(found_at, dtype=np.intp)[codes]
    strays = [text for text, at in zip(texts, found_at, strict=True) if at < 0]
    return np.where(positions < 0, len(classes), positions), strays


def _as_numbers(unchecked: UserArray) -> Floats:
    values = as_floats(replace(unchecked, values=unchecked.values[:, 1]))
    if np.isnan(values).any():
        raise InputError(
            f"{unchecked.at(int(np.isnan(values).argmax()))}: the confidence is missing. Fill it "
            "in or remove the row."
        )
    return values


def _confidences(
    unchecked: UserArray, kind: str | None, expected: str | None
) -> tuple[Floats, str]:
    values = _as_numbers(unchecked)
    if not len(values):
        return values, kind or expected or PROBABILITIES
    high = float(values.max())
    if kind not in (None, *KINDS):
        raise InputError(f"Unknown kind of scores {kind!r}. Use {', '.join(KINDS)}.")
    if kind is None:
        # A few rows of percentages may all be small, but then they are whole numbers.
        as_before = expected == PERCENTAGES and (high > 1 or not (values % 1).any())
        kind = PERCENTAGES if high > _LEAST_PERCENT or as_before else PROBABILITIES
        negative = high <= 0 and (values.min() < 0 or expected == LOG_PROBABILITIES)
        kind = LOG_PROBABILITIES if unchecked.called == LOG_PROBABILITIES or negative else kind
    shares = values / 100 if kind == PERCENTAGES else sigmoid(values) if kind == LOGITS else values
    if kind == LOG_PROBABILITIES:
        shares = np.exp(np.minimum(values, 1))
    if (odd := np.flatnonzero((shares < 0) | (shares > 1 + 1e-4))).size:
        raise InputError(
            f"{unchecked.at(int(odd[0]))}: the confidence {values[odd[0]]:.6g} is out of range for "
            f"{kind}. Give confidences from 0 to 1, percentages or log-probabilities, or say which "
            f"they are with {_KIND}.",
            _KIND,
        )
    return np.minimum(shares, 1.0), kind
