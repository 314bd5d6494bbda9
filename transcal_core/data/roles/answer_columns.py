"""Find an answer with its confidence, or a confidence with a right-or-wrong column."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from transcal_core.data.columns import CONFIDENCE, PREDICTIONS, TOP_SCORE, Group
from transcal_core.data.labels import MARK_SPELLINGS, is_unknown, plain_label
from transcal_core.data.names import words
from transcal_core.data.roles.assignments import EXTRA, IGNORE
from transcal_core.data.roles.draft import Draft
from transcal_core.data.roles.score_sample import classes_in
from transcal_core.data.roles.unnamed_columns import find_scores
from transcal_core.data.tables import cells

_LEAD = "(stated |verbali[sz]ed |model |llm |answer |prediction |predicted )?"
_CONFIDENCE = re.compile(rf"{_LEAD}(conf|confidence|certainty)( score)?")
_LOG_PROBABILITY = re.compile(rf"{_LEAD}log ?prob(s|ability)?")
_ANSWER = re.compile(r"(model |llm |predicted |generated )?(answer|response|completion|prediction)")
_MARK = re.compile(r"(is |was )?(correct|right)|correctness|exact match")
# Stated confidences are mostly multiples of a twentieth. Fewer rows could be so by chance.
_STEPS, _IN_STEPS, _TELLING_ROWS = 20, 0.8, 20


def names_log_probability(header: str) -> bool:
    return _is(_LOG_PROBABILITY, header)


def find_answers(drafts: Sequence[Draft], classes: Collection[str]) -> None:
    """Give the role `confidence` to a column that is named so, if it is an answer's."""
    named = {draft: group for draft in drafts if (group := _confidence(draft))}
    if not named or any(_has_every_score(draft, classes) for draft in named):
        return
    marks = {draft: group for draft in named if (group := _marks(draft))}
    if any(not _has_classes(draft) for draft in marks):
        for draft, group in named.items():
            draft.put(replace(group, role=CONFIDENCE))
            for other in (*draft.rivals("labels"), *draft.rivals(PREDICTIONS)):
                draft.guess(other.key, IGNORE if other.role == "labels" else EXTRA)
            if draft in marks:
                draft.put(replace(marks[draft], role="labels", rank=0))
        return
    answers = {draft: group for draft in named if (group := _answer(draft))}
    if not answers or any(_is_cut(draft, named[draft], answers[draft]) for draft in answers):
        return
    stated = any(_is_stated(draft, named[draft]) for draft in answers)
    for draft, group in answers.items():
        draft.guess(group.key, PREDICTIONS)
        draft.put(replace(named[draft], role=CONFIDENCE if stated else TOP_SCORE))


def widen_top_scores(drafts: Sequence[Draft], classes: Collection[str]) -> None:
    """A top score says what the other class has only if there are two."""
    for draft in drafts if len(classes) > 2 else ():
        for group in draft.groups:
            if group.role == TOP_SCORE and draft.best(PREDICTIONS):
                draft.put(replace(group, role=CONFIDENCE))


def _is(name: re.Pattern[str], header: str) -> bool:
    return bool(name.fullmatch(" ".join(words(header.rpartition(".")[2]))))


def _lone(draft: Draft, name: re.Pattern[str]) -> list[Group]:
    free = (g for g in draft.groups if len(g.positions) == 1 and not draft.assigned(g.key))
    return [group for group in free if _is(name, group.key)]


def _confidence(draft: Draft) -> Group | None:
    scores = draft.best("logits")
    if scores and scores.role == CONFIDENCE:
        return None if draft.best(PREDICTIONS) or scores.key.casefold() in draft.stored else scores
    for group in _lone(draft, _CONFIDENCE) + _lone(draft, _LOG_PROBABILITY):
        values = cells.sample_numbers(draft.table, group.positions[0])
        if scores in (None, group) and values is not None and values.shape[1] == 1:
            return replace(group, rank=0)
    return None


def _has_every_score(draft: Draft, classes: Collection[str]) -> bool:
    """Say whether columns that no name announces, such as one named for each class, are scores."""
    found, sure = find_scores(draft, classes, promised=False)
    return sure and found is not None and len(found.positions) > 1


def _has_classes(draft: Draft) -> bool:
    """Say whether the table has both the true class and the answer, which `label` may hold."""
    labels = [group for group in draft.rivals("labels") if not _is(_MARK, group.key)]
    return len(labels) > 1 or bool(labels and _answer(draft))


def _answer(draft: Draft) -> Group | None:
    free = (group for group in _lone(draft, _ANSWER) if group.role is None)
    return draft.best(PREDICTIONS) or next(free, None)


def _marks(draft: Draft) -> Group | None:
    for group in [*draft.rivals("labels"), *_lone(draft, _MARK)]:
        values = {plain_label(text) for text in cells.distinct(draft.table, group.positions[0])}
        known = {text for text in values if not is_unknown(text)}
        if _is(_MARK, group.key) and known <= MARK_SPELLINGS.keys():
            return group
    return None


def _first_values(draft: Draft, group: Group) -> np.ndarray:
    values = cells.sample_numbers(draft.table, group.positions[0])
    return np.empty(0) if values is None else values[:, 0]


def _is_cut(draft: Draft, confidence: Group, answer: Group) -> bool:
    """Say whether a threshold on the column gives the answers, so that it scores one class."""
    values = _first_values(draft, confidence)
    if len(classes_in(draft.table, answer.positions[0])) != 2 or len(values) < _TELLING_ROWS:
        return False
    said = np.array(cells.as_labels(draft.table.select(answer.positions, slice(len(values)))))
    first, second = values[said == said[0]], values[said != said[0]]
    return bool(len(second) and (first.max() < second.min() or second.max() < first.min()))


def _is_stated(draft: Draft, confidence: Group) -> bool:
    """Say whether these cannot be a binary model's probabilities of its predicted class."""
    values = _first_values(draft, confidence)
    if names_log_probability(confidence.key) or not ((values >= 0.5) & (values <= 1)).all():
        return True
    in_steps = np.isclose(values * _STEPS, np.round(values * _STEPS))
    return len(values) >= _TELLING_ROWS and bool(in_steps.mean() >= _IN_STEPS)
