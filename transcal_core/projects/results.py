"""What is said of a batch: its estimate, what labels make of it, and whether it is an alert."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from transcal_core.analysis.advice import TOO_FEW_ROWS
from transcal_core.analysis.analysis import Analysis
from transcal_core.analysis.feature_shifts import feature_shifts
from transcal_core.analysis.metric_table import METRICS
from transcal_core.analysis.quantity import Quantity
from transcal_core.base.notices import Notice
from transcal_core.data.names import natural_key
from transcal_core.data.target_labels import nearly_all, not_a_random_sample
from transcal_core.projects.records import Batch, Result, Settings

_KEPT_SHIFTS = 10
HISTORY = ("name", "added", "rows", "labelled", "alert", "temperature")


def defined(metrics: Mapping[str, Quantity]) -> dict[str, Quantity]:
    """Leave out what is undefined, such as the ROC AUC of a batch with one class."""
    return {
        name: each
        for name, each in metrics.items()
        if name == "accuracy" or (math.isfinite(each.value) and each.interval != (0, 1))
    }


def result_of(analysis: Analysis, settings: Settings) -> Result:
    metrics, advice, name = defined(analysis.metrics), analysis.advice, settings.metric
    alerts: list[Literal["fall", "investigate"]] = []
    if name in metrics:
        now, level = analysis.cautious_metrics[name], settings.source_metrics[name].value
        values = [now.value]
        if any(reason.code == TOO_FEW_ROWS for reason in advice.reasons):
            # So few rows alert only if the whole interval has fallen.
            values += now.interval
        fall = min(METRICS[name].worsening(level, each) for each in values)
        # Without the rounding, 0.9 - 0.85 would exceed 0.05.
        if round(fall, 12) > settings.tolerance:
            alerts.append("fall")
    if advice.action == "investigate":
        alerts.append("investigate")
    return Result(metrics, advice, tuple(alerts))


def estimated(name: str, start: str | None, analysis: Analysis, settings: Settings) -> Batch:
    """Return a new batch's record, which no target label has reached."""
    blind = analysis.without_labels()
    moved = [(each.feature, each.size) for each in feature_shifts(blind.data) if each.moved]
    return Batch(
        name=name,
        rows=len(blind.data.target_logits),
        added=datetime.now(UTC).isoformat(timespec="seconds"),
        start=start,
        temperature=blind.chosen.temperature_,
        feature_shifts=tuple(moved[:_KEPT_SHIFTS]),
        notices=(),
        estimate=result_of(blind, settings),
    )


def label_notices(batch: Batch) -> tuple[Notice, ...]:
    return (not_a_random_sample(batch.labelled, batch.rows),) if batch.on_labelled_rows else ()


def labelled(batch: Batch, analysis: Analysis, settings: Settings) -> Batch:
    """Return the record with all of the labels that `analysis` has."""
    return replace(
        batch,
        labelled=len(analysis.labels),
        labels_are_random=analysis.data.labels_are_random,
        with_labels=result_of(analysis, settings),
        on_labelled_rows=analysis.on_labelled_rows,
    )


def interval_held(batch: Batch, metric: str) -> bool | None:
    """Say whether the interval given at the time held what was then measured on the whole batch."""
    then, now = batch.estimate.metrics.get(metric), batch.metrics.get(metric)
    if (
        then is None
        or now is None
        or not now.measured
        or not nearly_all(batch.labelled, batch.rows)
    ):
        return None
    return then.interval[0] <= now.value <= then.interval[1]


def history_row(batch: Batch) -> dict[str, object]:
    """Return one row of `Project.history`."""
    row = {key: getattr(batch, key) for key in HISTORY} | {"advice": batch.advice.action}
    for name, each in batch.metrics.items():
        row |= {name: each.value, f"{name}_basis": each.basis}
        row |= {f"{name}_low": each.interval[0], f"{name}_high": each.interval[1]}
    return row | {f"{name}_estimate": each.value for name, each in batch.estimate.metrics.items()}


def oldest_first(batches: Sequence[Batch]) -> tuple[Batch, ...]:
    """Keep the order of adding, but put the periods of logs in the order of time."""
    dated = iter(sorted((each for each in batches if each.start), key=_time))
    return tuple(next(dated) if each.start else each for each in batches)


def _time(batch: Batch) -> str:
    return natural_key(batch.start or "")
