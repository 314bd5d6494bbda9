"""What a project records, and its JSON form. Stored JSON is checked like any other input."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from transcal_core.analysis.metric_table import METRICS
from transcal_core.analysis.quantity import Quantity
from transcal_core.base.notices import Advice, Notice
from transcal_core.base.records import validated
from transcal_core.data.schema import Schema, label_kind_in

DEFAULT_METRIC, DEFAULT_TOLERANCE = "accuracy", 0.05


@dataclass(frozen=True)
class Settings:
    """All that is fixed when a project is made."""

    name: str
    metric: str
    tolerance: float
    positive_class: str | None
    decision_threshold: float | None
    class_mix: str | tuple[float, ...]
    schema: Schema
    """How the reference was read, so that every batch is read in the same way."""
    source_metrics: dict[str, Quantity]
    notices: tuple[Notice, ...]
    validation_file: int = 0
    training_file: int | None = None

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.schema.class_names


@dataclass(frozen=True)
class Result:
    """What was said of a batch at one time."""

    metrics: dict[str, Quantity]
    advice: Advice
    alerts: tuple[Literal["fall", "investigate"], ...]
    """Why it is an alert, if it is one."""


@dataclass(frozen=True)
class Batch:
    """One batch's record. `metrics`, `advice` and `alert` use all that is known by now."""

    name: str
    rows: int
    added: str
    start: str | None
    """The period that it was cut from a log as, in a form that sorts by time."""
    temperature: float | None
    feature_shifts: tuple[tuple[str, float], ...]
    notices: tuple[Notice, ...]
    estimate: Result
    """Made without labels when the batch was added, and never changed."""
    with_labels: Result | None = None
    labelled: int = 0
    labels_are_random: bool = False
    on_labelled_rows: dict[str, float] = field(default_factory=dict)
    """The metrics of the rows labelled so far, while they do not stand for the batch."""
    digest: str = ""
    rows_file: int = 0
    labels_file: int | None = None
    weights_file: int | None = None

    @property
    def latest(self) -> Result:
        return self.with_labels or self.estimate

    @property
    def metrics(self) -> dict[str, Quantity]:
        return self.latest.metrics

    @property
    def advice(self) -> Advice:
        return self.latest.advice

    @property
    def alert(self) -> bool:
        return bool(self.latest.alerts)

    def as_estimated(self) -> "Batch":
        """Return the record as it was before any label came."""
        return replace(self, with_labels=None, labelled=0, on_labelled_rows={})


def settings_from(record: Mapping[str, Any], version: int) -> Settings:
    """Raise LookupError, TypeError or ValueError unless the record is sound."""
    settings = validated(Settings, _with_schema(record) if version == 1 else record)
    if not settings.source_metrics.keys() <= METRICS.keys():
        raise ValueError("the reference has an unknown metric")
    if settings.metric not in settings.source_metrics or "accuracy" not in settings.source_metrics:
        raise ValueError("the reference lacks a metric")
    if version == 1:
        schema = replace(settings.schema, label_kind=label_kind_in(settings.notices))
        return replace(settings, schema=schema)
    return settings


def _with_schema(record: Mapping[str, Any]) -> dict[str, Any]:
    """Migrate the settings of format 1, which had `class_names` and `reading` for the schema."""
    reading = record["reading"]
    schema = {
        "class_names": record["class_names"],
        "roles": reading["column_roles"],
        "score_kind": reading["score_kind"] or reading["found_kind"],
        "score_kind_stated": reading["score_kind"] is not None,
        # It took a lone column for the reference's kind of scores, whatever their shape there.
        "one_column": len(record["class_names"]) == 2,
        "zero_probability": reading["zero"],
        "features": reading["features"] or [],
        "leaks": reading["left_out"],
    }
    kept = {key: value for key, value in record.items() if key not in ("class_names", "reading")}
    return kept | {"schema": schema}


def batch_from(record: Mapping[str, Any]) -> Batch:
    """Raise ValueError unless the record is sound."""
    batch = validated(Batch, record)
    if any("accuracy" not in each.metrics for each in (batch.estimate, batch.latest)):
        raise ValueError("a batch lacks its accuracy")
    return batch
