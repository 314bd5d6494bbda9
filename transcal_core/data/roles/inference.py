"""Give the columns of tables their roles.

The tables of one load are decided together: a target file without labels cannot show by itself
which headers name classes, or that its `label` column holds predictions.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from transcal_core.base.errors import InputError, role_option
from transcal_core.base.notices import Notice
from transcal_core.data.class_patterns import class_names_in, class_patterns
from transcal_core.data.columns import (
    CONFIDENCE,
    PREDICTIONS,
    TOP_SCORE,
    UNREMARKED,
    WEAK,
    Group,
    field_kind,
    is_numbered,
    standing,
)
from transcal_core.data.roles.answer_columns import find_answers, widen_top_scores
from transcal_core.data.roles.assignments import EXTRA, IGNORE, Roles
from transcal_core.data.roles.draft import Draft
from transcal_core.data.roles.layouts import layout_notices
from transcal_core.data.roles.outcome import finish, predicted_classes, record
from transcal_core.data.roles.predictions import (
    disagreement,
    likely_truth,
    mistaken_for_truth,
    named_predictions,
    says_truth,
    suspect_labels,
)
from transcal_core.data.roles.score_sample import ScoreSample, classes_in
from transcal_core.data.roles.unnamed_columns import (
    find_promised,
    find_scores,
    refuse_totals,
    without_strays,
)
from transcal_core.data.schema import Schema
from transcal_core.data.score_kinds import PROBABILITIES
from transcal_core.data.tables import cells
from transcal_core.data.tables.frames import frame_table
from transcal_core.data.tables.nested import unnest
from transcal_core.data.user_array import UserArray, listed, quoted

Classes = Collection[str]
Samples = dict[Draft, ScoreSample]
# With fewer rows, a binary model may well score them all above one half.
_LEAST_ROWS = 10


def infer_roles(drafts: Sequence[Draft], schema: Schema) -> list[Notice]:
    """Fill the `columns` of tables that are read together. Ambiguities go to their `Roles`."""
    for draft in drafts:
        draft.go_by_names(schema.roles)
    _share_labels(drafts)
    labels = _values(drafts, "labels")
    for draft in drafts:
        if schema.features:
            draft.take_features(schema.features)
        refuse_totals(draft.table, draft.groups)
        if not draft.best(PREDICTIONS) and (found := named_predictions(draft, labels)):
            draft.guess(found.key, PREDICTIONS)
    find_answers(drafts, schema.class_names or labels)
    spellings = [schema.class_names, labels, _values(drafts, PREDICTIONS)]
    samples = _find_scores(drafts, [each for each in spellings if each])
    _tell_predictions_from_labels(drafts, samples)
    _weigh_weak_labels(drafts, samples)
    _find_top_scores(drafts, samples)
    if not schema.score_kind_stated:
        _ask_about_high_scores(samples)
    spellings = [_values(drafts, PREDICTIONS), schema.class_names, _values(drafts, "labels")]
    widen_top_scores(drafts, predicted_classes(spellings))
    notices: list[Notice] = []
    for draft in drafts:
        _settle(draft)
        notices += finish(draft, spellings)
        predicted = draft.best(PREDICTIONS)
        notices += layout_notices(draft.layout, predicted.key if predicted else None)
    for check in (disagreement, suspect_labels):
        found_in = (check(draft, sample) for draft, sample in samples.items())
        if notice := next(filter(None, found_in), None):
            notices.append(notice)
    return notices


def scores_in_frame(frame: Any, where: str, schema: Schema) -> UserArray | None:
    """Return the scores of a DataFrame, or None if no columns are clearly the scores."""
    if set(map(str, frame.columns)) == set(schema.class_names):
        return None
    draft = Draft(unnest(frame_table(frame, where)), Roles())
    infer_roles([draft], replace(schema, features=()))
    scores = draft.columns.parts.get("logits")
    if scores is None or scores.key in draft.ambiguities:
        return None
    unchecked = scores.read(draft.table)
    # While the classes are unknown, a column called output or score may be one of them.
    vague = unchecked.called == "scores" and len(scores.headers) < len(draft.headers)
    return None if vague and not schema.class_names else unchecked


def ask_for_labels(draft: Draft) -> None:
    """Ask the user about a column that behaves as true labels do, whatever its name."""
    sample, predicted = (
        ScoreSample.of(draft, _values([draft], PREDICTIONS)),
        draft.best(PREDICTIONS),
    )
    if sample is None or (group := likely_truth(sample, draft.groups, predicted)) is None:
        return
    cause = f"{draft.table.where}: no column is named as the true labels; is {quoted(group.key)}?"
    if predicted:
        cause += f" {quoted(predicted.key)} is read as the predictions."
    draft.roles.mark_ambiguous(record(draft, group, "labels"), cause, "labels")


def _find_scores(drafts: Sequence[Draft], spellings: Sequence[Classes]) -> Samples:
    _share_lone_scores(drafts)
    samples = {}
    for draft in drafts:
        fitting = (each for each in spellings if class_patterns(draft.headers, each))
        classes = next(fitting, spellings[0] if spellings else ())
        if named := draft.best("logits"):
            _mend_scores(draft, named, classes)
        else:
            _find_unnamed(draft, classes)
        if sample := ScoreSample.of(draft, classes):
            samples[draft] = sample
    return samples


def _values(drafts: Sequence[Draft], kind: str) -> set[str]:
    """Return the classes that the labels, or the predictions, of all the tables name."""
    columns = [(draft.table, group) for draft in drafts if (group := draft.best(kind))]
    clear = [(table, group) for table, group in columns if group.rank < WEAK]
    return {
        name
        for table, group in clear or columns
        if len(group.positions) == 1
        for name in classes_in(table, group.positions[0])
    }


def _share_labels(drafts: Sequence[Draft]) -> None:
    """A column that the user calls the labels in one file is the labels in the others too."""
    keys = {g.key for draft in drafts for g in draft.rivals("labels") if g.key in draft.chosen}
    for draft in drafts:
        if not any(group.key in draft.chosen for group in draft.rivals("labels")):
            for group in draft.groups:
                if group.key in keys - draft.chosen:
                    draft.put(replace(group, role="labels"), chosen=True)


def _mend_scores(draft: Draft, named: Group, classes: Classes) -> None:
    """Check scores that were found by name against the classes."""
    if draft.layout and named.names:
        draft.put(named := replace(named, names=class_names_in(named.names, classes)))
    if named.key not in draft.chosen:
        kept = without_strays(draft.table, named, classes)
        for at in set(named.positions) - set(kept.positions):
            draft.put(Group(draft.headers[at], (at,), None, None))
        draft.put(named := kept)
    if _may_be_inputs(draft, named, classes):
        rivals = (g for g in draft.rivals("logits") if class_patterns(g.names or (), classes))
        fitting = next(rivals, None)
        found, sure = (fitting, True) if fitting else find_scores(draft, classes, False)
        if found and sure and len(found.positions) >= len(classes):
            draft.guess(named.key, EXTRA)
            draft.put(found)


def _share_lone_scores(drafts: Sequence[Draft]) -> None:
    """A column that one table shows to be the score is the score in those that have none."""
    found = (draft.best("logits") for draft in drafts)
    lone = {scores.key: scores for scores in found if scores and len(scores.positions) == 1}
    for draft in drafts:
        for group in draft.groups:
            if group.role is None and group.key in lone and not draft.best("logits"):
                draft.put(replace(lone[group.key], positions=group.positions))


def _find_unnamed(draft: Draft, classes: Classes) -> None:
    """Find by their values the scores, or whatever else the file's name promises."""
    kind = field_kind(draft.kind)
    if kind is not None and (draft.best(kind) or (kind == "features" and draft.features)):
        return
    if kind in (None, "logits"):
        found, sure = find_scores(draft, classes, promised=kind is not None)
    else:
        found, sure = find_promised(draft, str(kind)), True
    if found is None:
        return
    role = draft.assigned(found.key)
    draft.put(replace(found, role=role or draft.kind or found.role), chosen=role is not None)
    if not sure and role is None:
        columns = listed(draft.headers[at] for at in found.positions)
        cause = f"{draft.table.where}: no column is named as scores; are {columns}?"
        draft.ambiguities[found.key] = cause, None


def _may_be_inputs(draft: Draft, scores: Group, classes: Classes) -> bool:
    """Say whether columns such as credit_score and risk_score fail to fit the classes."""
    if scores.role != "scores" or scores.key in draft.chosen or len(classes) < 2:
        return False
    if scores.names is None:
        return len(classes) > 2 and cells.as_lists(draft.table.columns[scores.positions[0]]) is None
    return not is_numbered(scores.names) and not class_patterns(scores.names, classes)


def _tell_predictions_from_labels(drafts: Sequence[Draft], samples: Samples) -> None:
    """Take `label` for the predictions if one table shows that it is, and none that it is not."""
    unsettled = [draft for draft in drafts if not draft.best(PREDICTIONS)]
    judged = [(draft, samples[draft]) for draft in unsettled if draft in samples]
    if not judged:
        return
    truths = {
        group.key
        for draft, sample in samples.items()
        if (group := draft.best("labels")) and not sample.explains(group.positions[0])
    }
    for key in {group.key for each in judged if (group := mistaken_for_truth(*each, truths))}:
        if all(
            sample.explains(group.positions[0])
            for draft, sample in judged
            for group in draft.rivals("labels")
            if group.key == key
        ):
            for draft in unsettled:
                draft.guess(key, PREDICTIONS)


def _weigh_weak_labels(drafts: Sequence[Draft], samples: Samples) -> None:
    """A column such as `class` that is not the labels in one table is not so in any."""
    beaten = set()
    for draft in drafts:
        if len(rivals := draft.rivals("labels")) < 2:
            continue
        best: Group | None = rivals[0]
        if rivals[0].rank >= WEAK and rivals[0].key not in draft.chosen:
            best = likely_truth(samples[draft], rivals, None) if draft in samples else None
        beaten |= {g.key for g in rivals if best and g is not best and g.rank >= WEAK}
    for draft, key in product(drafts, beaten):
        draft.guess(key, IGNORE)


def _find_top_scores(drafts: Sequence[Draft], samples: Samples) -> None:
    """A lone score is the predicted class's if one table shows it, and none shows a threshold."""
    shown, refuted = set(), set()
    for draft, sample in samples.items():
        scores, predicted = draft.best("logits"), draft.best(PREDICTIONS)
        if scores and predicted and sample.lone and scores.role != CONFIDENCE:
            if sample.is_top_score(predicted.positions[0]):
                shown.add(scores.key)
            elif sample.shares[:, 1].min() < 0.5 and sample.is_cut(predicted.positions[0]):
                refuted.add(scores.key)
    for draft in drafts:
        scores = draft.best("logits")
        if scores and scores.key in shown - refuted and scores.key.casefold() not in draft.stored:
            draft.put(replace(scores, role=TOP_SCORE))


def _ask_about_high_scores(samples: Samples) -> None:
    """Ask about a lone probability that is never below one half: it may be a confidence."""
    lone = {d: s for d, s in samples.items() if s.lone and s.kind == PROBABILITIES and not s.names}
    high = all(sample.shares[:, 1].min() >= 0.5 - 1e-9 for sample in lone.values())
    if not high or sum(len(sample.rows) for sample in lone.values()) < _LEAST_ROWS:
        return
    if any(group.key in draft.chosen for draft in lone for group in draft.rivals("logits")):
        return
    for draft in lone:
        scores, labels = draft.best("logits"), draft.best("labels")
        either = labels if labels and not says_truth(labels) else None
        if scores and not draft.best(PREDICTIONS) and (either or scores.role == "scores"):
            option = role_option(draft.prefix + (either.key if either else "COLUMN"), PREDICTIONS)
            cause = (
                f"{draft.table.where}: no {quoted(scores.key)} is below 0.5, so it may be the "
                f"confidence in a predicted class. If so, name that class's column with {option}. "
                "Or is it the probability of the second class?"
            )
            draft.ambiguities[scores.key] = cause, PROBABILITIES, option


def _settle(draft: Draft) -> None:
    """Leave one group for each kind; its rivals become extra or are ignored."""
    where = draft.table.where
    for kind in ("logits", "labels", "features", "split", "ids", "weights"):
        picked = [group for group in draft.rivals(kind) if group.key in draft.chosen]
        singles = all(len(group.positions) == 1 for group in picked)
        if len(picked) > 1 and (kind == "features" or (kind == "logits" and singles)):
            draft.columns.roles |= {group.key: str(group.role) for group in picked}
            draft.put(draft.merged(picked))
        rivals = draft.rivals(kind)
        for best, rival in product(rivals[:1], rivals[1:]):
            if rival.key == best.key and kind != "ids":
                raise InputError(f"{where} has two columns {quoted(rival.key)}. Rename one.")
            keep = kind != "labels" and len(rival.positions) == 1 and rival.rank != UNREMARKED
            draft.put(replace(rival, role=EXTRA if keep else IGNORE))
            tied = standing(rival) == standing(best) and not picked and kind != "ids"
            if tied or rival in picked:
                pair = f"{quoted(best.key)} and {quoted(rival.key)}"
                draft.ambiguities[rival.key] = f"{where}: {pair} could each be the {kind}.", None
