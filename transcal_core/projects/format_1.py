"""Records of format 1, as those of the present format."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from transcal_core.base.notices import Notice
from transcal_core.base.records import validated
from transcal_core.data.schema import label_kind_in
from transcal_core.projects.records import FIRST_MODEL
from transcal_core.projects.watches import Watch, default_direction

_OF_THE_MODEL = (
    "decision_threshold",
    "notices",
    "source_metrics",
    "validation_file",
    "training_file",
)


def settings(record: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 had one model and one metric, and `class_names` and `reading` for the schema."""
    reading, metric = record["reading"], record["metric"]
    schema = {
        "class_names": record["class_names"],
        "roles": reading["column_roles"],
        "score_kind": reading["score_kind"] or reading["found_kind"],
        "score_kind_stated": reading["score_kind"] is not None,
        # It took a lone column for the reference's kind of scores, whatever their shape there.
        "one_column": len(record["class_names"]) == 2,
        "zero_probability": reading["zero"],
        "label_kind": label_kind_in([validated(Notice, each) for each in record["notices"]]),
        "features": reading["features"] or [],
        "leaks": reading["left_out"],
    }
    model = {key: record[key] for key in _OF_THE_MODEL} | {"name": FIRST_MODEL, "schema": schema}
    watch = Watch(metric, record["tolerance"], default_direction(metric))
    kept = {key: record[key] for key in ("name", "positive_class", "class_mix")}
    return kept | {"watches": [asdict(watch)], "models": [model]}


def batch(record: Mapping[str, Any], metric: str) -> dict[str, Any]:
    results = {
        key: result | {"fallen": [metric] if "fall" in result["alerts"] else []}
        for key in ("estimate", "with_labels")
        if (result := record.get(key))
    }
    return {**record, **results, "time": record["start"]}
