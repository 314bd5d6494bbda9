"""What the report says. It holds summaries only: no row of the data."""

from importlib.metadata import version
from pathlib import Path

from transcal_core.analysis import exploration, rules
from transcal_core.analysis.analysis import Analysis
from transcal_core.analysis.rules import Rule
from transcal_core.base.atomic_path import atomic_path
from transcal_core.base.binning import DEFAULT_BINS, Scheme
from transcal_core.estimation.control_variates import BOTH
from transcal_core.estimation.options import BaseRate, ClassMix
from transcal_core.methods.calibrator import Calibrator
from transcal_core.methods.table import title_of
from transcal_core.projects.from_data import timeline
from transcal_core.projects.project import Project
from transcal_core.views import summary
from transcal_core.views.decision import PROMISE_CAVEAT, decision_table, how_chosen, tell
from transcal_core.views.exploration import doubts_note, valley_note
from transcal_core.views.figures.decision import errors_figure, risk_figure
from transcal_core.views.figures.explorer import explorer_data
from transcal_core.views.figures.reliability import reliability_figure
from transcal_core.views.glossary import TERMS
from transcal_core.views.report.binary import binary_sections, class_sections
from transcal_core.views.report.document import (
    box,
    bullets,
    cards,
    chart,
    definitions,
    page,
    section,
    slider,
    table,
    tag,
)
from transcal_core.views.report.history import over_time
from transcal_core.views.report.shift import shift_sections
from transcal_core.views.tables import method_table, splits_table
from transcal_core.views.verdict import verdict_of


def save_report(analysis: Analysis, path: str | Path) -> None:
    """Write the report on `analysis` as one HTML file that opens offline, whole or not at all.

    >>> import pathlib, tempfile
    >>> from transcal_core import analyse, demos, save_report
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "report.html")
    ...     save_report(analyse(demos.load_demo("synthetic")), path)
    ...     path.read_bytes()[:15]
    b'<!doctype html>'
    """
    with atomic_path(path) as temporary:
        temporary.write_text(render_report(analysis, Rule()), encoding="utf-8")


def render_report(
    analysis: Analysis,
    rule: Rule,
    bins: int = DEFAULT_BINS,
    scheme: Scheme = "equal-width",
    project: Project | None = None,
) -> str:
    """Return the whole report as HTML. `project` is the one that the data is a batch of."""
    name, calibrator, verdict = analysis.data.name, analysis.calibrator, verdict_of(analysis)
    document = page(
        f"Calibration report: {name}",
        tag("p", "TransCal Studio · calibration report", "brand"),
        tag("h1", name),
        tag("p", verdict.headline, "lead"),
        cards(summary.cards(analysis, bins, scheme)),
        tag(
            "p", verdict.next_step, "advice warning" if calibrator.warnings_against() else "advice"
        ),
        section("What was found", definitions(summary.verdict_points(analysis))),
        *binary_sections(analysis, bins, scheme),
        *over_time(project or timeline(analysis)),
        _diagrams(analysis, bins, scheme),
        *class_sections(analysis),
        _decision(analysis, calibrator, rule),
        *shift_sections(analysis),
        *_surface(analysis),
        section("Every method", table(method_table(analysis))),
        _caveats(analysis, calibrator),
        _settings(analysis, calibrator, bins, scheme),
        section("Terms", definitions(TERMS.items())),
    )
    return str(document)


def _diagrams(analysis: Analysis, bins: int, scheme: Scheme) -> str:
    titles = {False: "Before", True: f"After: {title_of(analysis.chosen.method)}"}
    charts = [
        chart(reliability_figure(analysis.diagram(calibrated, bins=bins, scheme=scheme)), title)
        for calibrated, title in titles.items()
    ]
    caption = tag("p", summary.diagram_caption(analysis), "note")
    return section("Confidence against accuracy", box("pair", *charts), caption)


def _decision(analysis: Analysis, calibrator: Calibrator, rule: Rule) -> str:
    outcomes = rules.before_and_after(analysis, calibrator, rule)
    before, after = (rules.curve(analysis, each) for each in (analysis.fit("none"), calibrator))
    return section(
        "The decision",
        tag(
            "p", f"{tell(outcomes['After'], rule)} {how_chosen(analysis, rule, outcomes['After'])}"
        ),
        table(decision_table(outcomes, rule)),
        box(
            "pair",
            chart(errors_figure(outcomes, calibrator.method, after.measured)),
            chart(risk_figure(before, after, calibrator.method, outcomes["After"])),
        ),
    )


def _surface(analysis: Analysis) -> list[str]:
    landscape = exploration.landscape(analysis)
    frames = exploration.frames(analysis, "one-bin", BOTH, None)
    data = explorer_data(landscape, frames, exploration.trade_off(analysis))
    return [
        section(
            "TransCal's estimate over T and λ",
            tag("p", valley_note(analysis)),
            tag("p", doubts_note(analysis), "note"),
            slider(data, exploration.valley_of(analysis).chosen),
        )
    ]


def _caveats(analysis: Analysis, calibrator: Calibrator) -> str:
    notices = [str(each) for each in analysis.notices(calibrator)]
    points = dict.fromkeys([PROMISE_CAVEAT, verdict_of(analysis).caveat, *notices])
    return section("Caveats", bullets(points))


def _settings(analysis: Analysis, calibrator: Calibrator, bins: int, scheme: Scheme) -> str:
    mix, sample = analysis.options.class_mix, analysis.sample
    fitted_on = f"{calibrator.labels_used_:,}" if calibrator.labels_used_ else "none"
    if sample is not None:
        fitted_on += f"; a sample of {len(sample.rows):,} is left out of what is measured"
    settings = {
        "Method": f"{title_of(calibrator.method)} ({calibrator.method})",
        "Weights": analysis.weights.kind,
        "Target class mix": _mix_in_words(mix),
        "Bins": f"{bins}, {scheme}",
        "Labels used to fit": fitted_on,
        "Data digest": f"SHA-256 {analysis.data.digest}",
        "Version": version("transcal-studio"),
    }
    return section(
        "Data and settings", table(splits_table(analysis.data)), definitions(settings.items())
    )


def _mix_in_words(mix: ClassMix) -> str:
    if isinstance(mix, BaseRate):
        return f"a positive rate of {100 * mix.rate:.4g}%"
    return mix if isinstance(mix, str) else "given"
