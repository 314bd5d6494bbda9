"""What is said of a batch: its estimate, what labels make of it, and whether it is an alert."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from transcal_core.analysis.advice import TOO_FEW_ROWS
from transcal_core.analysis.analysis import Analysis
from transcal_core.analysis.feature_shifts import feature_shifts
from transcal_core.analysis.quantity import Quantity
from transcal_core.base.notices import Advice, Notice
from transcal_core.data.names import natural_key
from transcal_core.io.late_labels import not_a_random_sample
from transcal_core.projects.records import Batch, Result, Settings

# However the rest were chosen, they cannot move accuracy by more than a point.
NEARLY_ALL = 0.99
_KEPT_SHIFTS = 10


def defined(metrics: Mapping[str, Quantity]) -> dict[str, Quantity]:
    """Leave out what is undefined, such as the ROC AUC of a batch with one class."""
    return {
        name: each
        for name, each in metrics.items()
        if name == "accuracy" or (math.isfinite(each.value) and each.interval != (0, 1))
    }


def worsening(metric: str, reference: float, value: float) -> float:
    """Return how much worse `value` is. An ECE worsens by rising, and all else by falling."""
    return value - reference if "ece" in metric.split("_") else reference - value


def result_of(metrics: Mapping[str, Quantity], advice: Advice, settings: Settings) -> Result:
    metrics, name = defined(metrics), settings.metric
    alerts: list[Literal["fall", "investigate"]] = []
    if name in metrics:
        values = [metrics[name].value]
        if any(reason.code == TOO_FEW_ROWS for reason in advice.reasons):
            # So few rows alert only if the whole interval has fallen.
            values += metrics[name].interval
        fall = min(worsening(name, settings.source_metrics[name].value, each) for each in values)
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
        estimate=result_of(blind.metrics, blind.advice, settings),
    )


def is_complete(batch: Batch) -> bool:
    return batch.labelled >= NEARLY_ALL * batch.rows


def labels_stand_for(batch: Batch) -> bool:
    """Say whether figures on the labelled rows are figures of the batch."""
    return is_complete(batch) or batch.labels_are_random


def label_notices(batch: Batch) -> tuple[Notice, ...]:
    if not batch.labelled or labels_stand_for(batch):
        return ()
    return (not_a_random_sample(batch.labelled, batch.rows),)


def labelled(batch: Batch, analysis: Analysis, random: bool, settings: Settings) -> Batch:
    """Return the record with all of the labels that `analysis` has.

    Labels that arrive first are often those of the failures, or of the easy cases. Unless they are
    nearly all there or were drawn at random, they only bound accuracy: the rest may all be right,
    or all wrong.
    """
    labels = analysis.loaded.target_labels
    assert labels is not None
    count = int((labels >= 0).sum())
    batch = replace(batch, labelled=count, labels_are_random=random, on_labelled_rows={})
    if labels_stand_for(batch) and analysis.has_labels:
        return replace(batch, with_labels=result_of(analysis.metrics, analysis.advice, settings))
    right = int((analysis.scores(analysis.fit("none")).prediction == labels).sum())
    least, most = right / batch.rows, (right + batch.rows - count) / batch.rows
    before = batch.estimate.metrics["accuracy"]
    value, low, high = (min(max(x, least), most) for x in (before.value, *before.interval))
    if before.interval[0] >= most or before.interval[1] <= least:
        # The labels refute the whole interval, so only their bounds are left.
        low, high = least, most
    metrics = batch.estimate.metrics | {
        "accuracy": Quantity(value, (low, high), "estimated", count)
    }
    so_far = {"accuracy": right / count}
    if analysis.has_labels:
        so_far |= {name: q.value for name, q in defined(analysis.metrics).items() if q.measured}
    result = result_of(metrics, batch.estimate.advice, settings)
    return replace(batch, with_labels=result, on_labelled_rows=so_far)


def interval_held(batch: Batch, metric: str) -> bool | None:
    """Say whether the interval given at the time held what was then measured on the whole batch."""
    then, now = batch.estimate.metrics.get(metric), batch.metrics.get(metric)
    if then is None or now is None or not now.measured or not is_complete(batch):
        return None
    return then.interval[0] <= now.value <= then.interval[1]


def oldest_first(batches: Sequence[Batch]) -> tuple[Batch, ...]:
    """Keep the order of adding, but put the periods of logs in the order of time."""
    dated = iter(sorted((each for each in batches if each.start), key=_time))
    return tuple(next(dated) if each.start else each for each in batches)


def _time(batch: Batch) -> str:
    return natural_key(batch.start or "")
