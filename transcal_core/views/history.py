"""A project's history in words, as a table and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from transcal_core.analysis.metric_table import METRICS
from transcal_core.analysis.quantity import Quantity
from transcal_core.io.late_labels import LabelReport
from transcal_core.projects.batching import CUT_BY
from transcal_core.projects.project import Added
from transcal_core.projects.records import Batch, Result, Settings
from transcal_core.projects.results import history_row, interval_held, label_notices
from transcal_core.views import formatting
from transcal_core.views.blocks import Card
from transcal_core.views.formatting import counted, percent
from transcal_core.views.text_table import TextTable

NO_BATCHES = "This project has no batches yet."
PARTIAL_LABELS = (
    "Labels that arrive first are rarely a random sample. A batch stays estimated until nearly "
    "all of its labels are in; until then the labelled rows count as they are."
)
MOVED_FEATURES = (
    "Distance from the reference: 0 is alike, 1 is no overlap. A feature that moved need not be "
    "the cause of a fall."
)
BLIND_SPOT = (
    "If the right answers change while the inputs look the same, no estimate can see it: such a "
    "fall shows only once labels come."
)


def no_history(name: str) -> str:
    return (
        f"“{name}” is one batch, so it has no history yet. Save it as a project and add batches, "
        "or load data that has a date column."
    )


def title_of(metric: str) -> str:
    return METRICS[metric].title


def _in_passing(metric: str) -> str:
    return METRICS[metric].in_sentence


def _points(fraction: float) -> str:
    text = f"{100 * fraction:.1f}".removesuffix(".0")
    return f"{text} point" if text == "1" else f"{text} points"


def _stated(quantity: Quantity) -> str:
    return f"{percent(quantity.value)} ({formatting.basis_in_words(quantity)})"


def alert_reason(result: Result, settings: Settings) -> str | None:
    """Say on one line why a batch is an alert."""
    metric, reasons = settings.metric, []
    if "fall" in result.alerts and metric in result.metrics:
        level, now = settings.source_metrics[metric].value, result.metrics[metric]
        worse = METRICS[metric].worsening(level, now.value)
        reasons.append(
            f"{title_of(metric)} is {_stated(now)}, {_points(worse)} "
            f"worse than the reference's {percent(level)}; the tolerance is "
            f"{_points(settings.tolerance)}."
        )
    if "investigate" in result.alerts:
        reasons += ["Investigate:", *(each.message for each in result.advice.reasons)]
    return " ".join(" ".join(reasons).split()) or None


def batch_line(batch: Batch, settings: Settings) -> str:
    """Say on one line how a batch fares."""
    if (reason := alert_reason(batch.latest, settings)) is not None:
        return f"Alert in {batch.name}: {reason}"
    metric = settings.metric
    if metric not in batch.metrics:
        return f"No alert in {batch.name}, whose {_in_passing(metric)} is undefined."
    return (
        f"No alert in {batch.name}: {_in_passing(metric)} is {_stated(batch.metrics[metric])}, "
        f"against the reference's {percent(settings.source_metrics[metric].value)}."
    )


def added_line(added: Added, settings: Settings) -> str:
    line = batch_line(added.batch, settings)
    return line if added.new else f"{line} The project had these rows already."


def reference_line(settings: Settings) -> str:
    level = settings.source_metrics[settings.metric]
    return f"On the reference, {_in_passing(settings.metric)} is {_stated(level)}."


def headline(batches: Sequence[Batch], settings: Settings) -> str:
    if not batches:
        return NO_BATCHES
    alerts, last, metric = sum(each.alert for each in batches), batches[-1], settings.metric
    state = "has an alert" if last.alert else "has no alert"
    if last.advice.action == "investigate":
        state += ", because something seems wrong that calibration cannot mend"
    if metric in last.metrics:
        state += (
            f". Its {_in_passing(metric)} is {formatting.in_words(last.metrics[metric])}, against "
            f"{percent(settings.source_metrics[metric].value, 0)} on the reference"
        )
    earlier = alerts - last.alert
    verb = "have an alert" if earlier > 1 else "has an alert"
    before = f" Of {counted(len(batches) - 1, 'earlier one')}, {earlier or 'none'} {verb}."
    return f"The latest batch, {last.name}, {state}.{before if len(batches) > 1 else ''}"


def alert_rule(settings: Settings) -> str:
    return (
        f"A batch is an alert when its {_in_passing(settings.metric)} is more than "
        f"{_points(settings.tolerance)} worse than the reference's, or the advice is to "
        "investigate."
    )


def chart_note(batches: Sequence[Batch], settings: Settings) -> str:
    cut = [each.message for each in batches[-1].notices if each.code == CUT_BY]
    notes = [*cut, alert_rule(settings)]
    if (threshold := settings.decision_threshold) is not None:
        notes.append(f"Throughout, the model says “{settings.positive_class}” from {threshold:g}.")
    return " ".join(notes)


def cards(batches: Sequence[Batch], settings: Settings, metric: str) -> list[Card]:
    """Return the latest figure, the reference, the alerts and the record of the intervals."""
    level, now, title = (
        settings.source_metrics[metric],
        batches[-1].metrics.get(metric),
        title_of(metric),
    )
    held = [found for each in batches if (found := interval_held(each, metric)) is not None]
    alerts = [each for each in batches if each.alert]
    missed = sum(not each.estimate.alerts for each in alerts)
    cleared = sum(bool(each.estimate.alerts) and not each.alert for each in batches)
    return [
        Card(
            f"{title}, latest",
            "–" if now is None else formatting.figure(now),
            "undefined" if now is None else formatting.basis(now),
            f"Of the batch {batches[-1].name}.",
        ),
        Card(
            f"{title}, reference",
            formatting.figure(level),
            formatting.basis(level),
            "On the labelled rows that the project was made with.",
        ),
        Card(
            "Alerts",
            f"{len(alerts):,} of {len(batches):,}",
            f"{missed:,} found, {cleared:,} cleared by labels" if missed or cleared else "batches",
            alert_rule(settings),
        ),
        Card(
            "The interval held",
            f"{sum(held):,} of {len(held):,}" if held else "–",
            "batches, once labels came" if held else "no batch is fully labelled",
            f"How often the 90% interval for {_in_passing(metric)}, given without labels, held "
            "what the labels then measured. This is the record on your own model.",
        ),
    ]


def batch_table(batches: Sequence[Batch], settings: Settings, metric: str) -> TextTable:
    def row(batch: Batch) -> list[str]:
        then, now = batch.estimate.metrics.get(metric), batch.metrics.get(metric)
        measured = "–"
        if now is not None and now.measured:
            measured = percent(now.value)
        elif metric in batch.on_labelled_rows:
            measured = f"({percent(batch.on_labelled_rows[metric])} so far)"
        return [
            batch.name,
            f"{batch.rows:,}",
            f"{batch.labelled:,}",
            "–"
            if then is None
            else f"{formatting.figure(then)} ({formatting.percent_range(*then.interval)})",
            measured,
            formatting.number(batch.temperature),
            batch.advice.action,
            ", ".join(batch.latest.alerts) or ("cleared" if batch.estimate.alerts else "–"),
            ", ".join(name for name, _ in batch.feature_shifts[:2]) or "–",
        ]

    title = title_of(metric)
    columns = ["Batch", "Rows", "Labels", f"{title}, estimated", "Measured", "T", "Advice", "Alert"]
    width = len(columns) + any(each.feature_shifts for each in batches)
    return TextTable(
        [*columns, "Moved most"][:width],
        [row(each)[:width] for each in batches],
        PARTIAL_LABELS if any(each.on_labelled_rows for each in batches) else "",
        [history_row(each) for each in batches],
    )


def label_lines(
    report: LabelReport, before: Sequence[Batch], after: Sequence[Batch], settings: Settings
) -> list[str]:
    """Say what became of some labels, and of the batches that they changed."""
    files = {each.name: each.labels_file for each in before}
    changed = [each for each in after if each.labels_file != files.get(each.name)]
    counts = [f"Added {counted(report.added, 'label')}"]
    if report.corrected:
        counts.append(f"corrected {report.corrected:,}")
    if report.repeated:
        counts.append(f"had {report.repeated:,} already")
    lines = [f"{', '.join(counts)}."]
    for batch in changed:
        lines.append(batch_line(batch, settings))
        if batch.on_labelled_rows:
            lines[-1] += (
                f" Of its {batch.rows:,} rows, {batch.labelled:,} have a label, and the model is "
                f"right on {percent(batch.on_labelled_rows['accuracy'])} of those."
            )
    if any(each.on_labelled_rows for each in changed):
        lines.append(PARTIAL_LABELS)
    return lines


def batch_record(batch: Batch, settings: Settings) -> dict[str, Any]:
    """Return one batch as `project add --json` and `project show --json` print it."""

    def result(found: Result) -> dict[str, Any]:
        return {
            "metrics": {name: asdict(each) for name, each in found.metrics.items()},
            "alert": bool(found.alerts),
            "alert_reason": alert_reason(found, settings),
            "advice": asdict(found.advice),
        }

    return {
        "name": batch.name,
        "added": batch.added,
        "rows": batch.rows,
        "labelled": batch.labelled,
        **result(batch.latest),
        "estimate": result(batch.estimate),
        "on_labelled_rows": batch.on_labelled_rows or None,
        "interval_held": interval_held(batch, settings.metric),
        "temperature": batch.temperature,
        "feature_shifts": [{"feature": name, "size": size} for name, size in batch.feature_shifts],
        "notices": [asdict(each) for each in (*batch.notices, *label_notices(batch))],
    }


def project_record(batches: Sequence[dict[str, Any]], settings: Settings) -> dict[str, Any]:
    return {
        "metric": settings.metric,
        "tolerance": settings.tolerance,
        "source_metrics": {name: asdict(each) for name, each in settings.source_metrics.items()},
        "batches": list(batches),
    }
