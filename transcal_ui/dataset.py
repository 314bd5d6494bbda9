"""A data set in the dashboard, with what visitors have added to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from transcal_core.analysis.analysis import Analysis
from transcal_core.base.memo import Memo
from transcal_core.data import ShiftData, TargetLabels
from transcal_core.estimation.options import Options
from transcal_core.estimation.problem import Problem
from transcal_core.methods.calibrator import Calibrator
from transcal_core.methods.table import DEFAULT_METHOD

if TYPE_CHECKING:
    from transcal_core.projects.project import Project
    from transcal_core.projects.records import Batch


@dataclass(eq=False)
class Dataset:
    data: ShiftData
    demo: str | None = None
    sample: TargetLabels | None = None
    answers: dict[int, int] = field(default_factory=dict)
    """The labels typed on the page, by row, whether or not they are in use."""
    given_mix: tuple[float, ...] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings that belong to it, as they were when it was last shown."""
    project: "Project | None" = None
    batch: "Batch | None" = None
    _analyses: Memo = field(default_factory=lambda: Memo(4))

    def __post_init__(self) -> None:
        self.problem = Problem(self.data)

    @classmethod
    def of_batch(cls, project: "Project", batch: "Batch | None") -> "Dataset":
        """Return a project's batch, under the project's settings."""
        data, fixed = project.data(batch), project.settings
        if batch is not None:
            data = replace(data, name=f"{fixed.name}: {batch.name}")
        given = None if isinstance(fixed.class_mix, str) else fixed.class_mix
        settings = {
            "mix": "given" if given else fixed.class_mix,
            "positive_class": fixed.positive_class or "",
            "decision_threshold": fixed.decision_threshold,
        }
        return cls(data, given_mix=given, settings=settings, project=project, batch=batch)

    def class_mix(self, settings: Mapping[str, Any]) -> str | float | tuple[float, ...]:
        """Return the mix that is stated; it is unknown until its figures are given."""
        choice: str = settings["mix"]
        if choice == "rate":
            return "unknown" if settings["base_rate"] is None else settings["base_rate"] / 100
        return (self.given_mix or "unknown") if choice == "given" else choice

    def analysis(self, settings: Mapping[str, Any]) -> Analysis:
        """Return the analysis under these settings, for the method that they choose."""
        labels, weights, mix = settings["labels"], settings["weights"], self.class_mix(settings)
        weights = weights if weights in self.problem.weight_kinds else None
        decisions = (settings["positive_class"] or None, settings["decision_threshold"])
        data = self.data if labels else self.problem.data
        analysis = self._analyses(
            (labels, weights, mix, decisions, self.sample),
            lambda: Analysis(data, Options(weights, mix, *decisions), self.sample, self.problem),
        )
        method = settings["method"]
        if method == "manual":
            return analysis.using(adopted(analysis, settings["adopted"]) or DEFAULT_METHOD)
        return analysis.using(method)


def adopted(analysis: Analysis, choice: tuple[float, float, int] | None) -> Calibrator | None:
    """Return the calibrator of the setting "adopted": a T, a λ and the labels that were in view."""
    if choice is None:
        return None
    return analysis.once(("adopted", choice), lambda: analysis.by_hand(*choice))
