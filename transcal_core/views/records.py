"""Results as the commands print them in JSON. Rates are fractions."""

from dataclasses import asdict
from typing import Any

from transcal_core.analysis.analysis import Analysis
from transcal_core.analysis.prediction_sets import sets_of
from transcal_core.methods.calibrator import Calibrator
from transcal_core.views.binary import decisions_record
from transcal_core.views.verdict import verdict_of


def calibrator_record(calibrator: Calibrator) -> dict[str, Any]:
    """Return the keys that `fit --json` and `compare --json` share."""
    return {
        "method": calibrator.method,
        "temperature": calibrator.temperature_,
        "lambda": calibrator.lambda_,
        "estimated_accuracy": calibrator.estimated_accuracy_,
        "accuracy_interval": calibrator.accuracy_interval_,
    }


def fit_record(analysis: Analysis) -> dict[str, Any]:
    """Return what `transcal fit --json` prints."""
    return {
        **calibrator_record(analysis.chosen),
        "metrics": {name: asdict(each) for name, each in analysis.metrics.items()},
        "model_accuracy": asdict(analysis.model_accuracy),
        "automation": asdict(analysis.automation) if analysis.rule else None,
        "sets": asdict(sets_of(analysis, analysis.coverage)) if analysis.coverage else None,
        "source_metrics": {name: asdict(each) for name, each in analysis.source_metrics.items()},
        "on_labelled_rows": _on_labelled_rows(analysis),
        **decisions_record(analysis),
        "advice": asdict(analysis.advice),
        "feature_shifts": [each.to_dict() for each in analysis.feature_shifts],
        "notices": [asdict(each) for each in analysis.notices(analysis.chosen)],
        "verdict": {
            "kind": analysis.assessment.shift,
            **asdict(verdict_of(analysis)),
            "rows_to_label": analysis.rows_to_label,
        },
    }


def _on_labelled_rows(analysis: Analysis) -> dict[str, float] | None:
    figures = analysis.on_labelled_rows
    return {"rows": len(analysis.labels.unrepresentative), **figures} if figures else None
