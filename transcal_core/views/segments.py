"""Segments in words and as a table. All of it is plain text."""

import math
from dataclasses import replace

from transcal_core.analysis.group_estimates import FEWEST_JUDGED
from transcal_core.analysis.segments import SMALLEST_GAP, Segment, Segments
from transcal_core.views.formatting import basis, counted, figure, in_words, percent
from transcal_core.views.text_table import TextTable

_NAMED = 4
_LISTED = 200
FINDINGS = {
    "recall": "lower recall than the rest",
    "precision": "lower precision than the rest",
    "worse": "worse than the rest",
    "overconfident": "overconfident",
    "better": "better than the rest",
    "underconfident": "underconfident",
    None: "",
}


def failures(segments: Segments) -> list[str]:
    """Return a sentence for each of the worst failing groups, with direction and size."""
    failing = [group for group in segments.worst_first() if group.flagged]
    sentences = [_failure(segments, group) for group in failing[:_NAMED]]
    if more := len(failing[_NAMED:]):
        sentences.append(f"The table lists {counted(more, 'more failing group')}.")
    return sentences


def _failure(segments: Segments, group: Segment) -> str:
    accuracy = group.accuracy
    if group.finding in group.rates:
        own, others = (percent(each, 0) for each in group.rates[group.finding])
        return (
            f"{_title(segments, group)}: a {group.finding} of {own}, against the other groups' "
            f"{others} ({accuracy.basis}, {counted(group.rows, 'row')})."
        )
    against = f"the other groups' {percent(group.usual, 0)}"
    expected = group.usual
    if group.finding == "overconfident":
        against, expected = f"its confidence of {percent(group.confidence, 0)}", group.confidence
    # The difference of the figures as they are shown.
    points = round(100 * expected) - round(100 * accuracy.value)
    return (
        f"{_title(segments, group)}: right {in_words(accuracy)} of the time, {points} points "
        f"below {against} ({accuracy.basis}, {counted(group.rows, 'row')})."
    )


def _title(segments: Segments, group: Segment) -> str:
    parts = []
    for (column, axis), name in zip(segments.axes.items(), group.place, strict=True):
        is_date = axis.is_time and name[0].isdigit()
        if is_date and axis.period in ("week", "quarter"):
            parts.append(f"{axis.period} of {name}")
        else:
            parts.append(name if is_date else f"{column} {name}")
    title = ", ".join(parts)
    return title[:1].upper() + title[1:]


def all_clear(segments: Segments) -> str:
    """Say that no group fails, and what could still hide one."""
    sentence = "No group is clearly worse than the rest."
    rows = sorted(group.rows for group in segments.groups)
    if len(rows) == 1:
        return "All rows fall in one group, so there is nothing to compare."
    if rows[len(rows) // 2] < FEWEST_JUDGED:
        return f"{sentence} Most groups hold under {FEWEST_JUDGED} rows, which can show little."
    periods = [axis.period for axis in segments.axes.values() if axis.period not in (None, "day")]
    if periods:
        return f"{sentence} A short fall can hide within a {periods[0]}: try a shorter period."
    return sentence


def method_note(segments: Segments) -> str:
    """Say how the rows were grouped and the groups judged."""
    sentences = [axis.note for axis in segments.axes.values() if axis.note]
    sentences.append(
        f"A group fails when its accuracy is {100 * SMALLEST_GAP:.0f} points or more below the "
        "other groups' or below its own confidence, by more than chance explains."
    )
    if segments.groups[0].rates:
        sentences.append("It also fails when its recall or its precision is clearly below theirs.")
    if not all(group.accuracy.measured for group in segments.groups):
        sentences.append(
            "Groups without enough labels are estimated. Estimates miss most moderate falls, so "
            "no flag is no guarantee."
        )
    if segments.borrowed:
        sentences.append(
            f"For {counted(segments.borrowed, 'small or ordinary group')}, the estimate is a "
            "share of the one for all rows."
        )
    return " ".join(dict.fromkeys(sentences))


def groups_table(segments: Segments) -> TextTable:
    groups = segments.worst_first()
    rows = [
        [
            group.name,
            f"{group.rows:,}",
            percent(group.confidence),
            figure(group.accuracy),
            f"{round(100 * (group.accuracy.value - group.usual)):+d} points".replace("-", "−"),
            *(_rate(own, group) for own, _ in group.rates.values()),
            basis(group.accuracy),
            FINDINGS[group.finding],
        ]
        for group in groups[:_LISTED]
    ]
    columns = ["Group", "Rows", "Confidence", "Accuracy", "Against the rest"]
    columns += [*map(str.capitalize, groups[0].rates), "Basis", "Finding"]
    note = "Worst first."
    if len(groups) > _LISTED:
        note = f"The worst {_LISTED} of {len(groups):,} groups."
    return TextTable(columns, rows, note)


def _rate(value: float, group: Segment) -> str:
    return "–" if math.isnan(value) else figure(replace(group.accuracy, value=value))
