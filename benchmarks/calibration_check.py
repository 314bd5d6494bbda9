"""Check that the constants and figures typed into the project are what the benchmark finds."""

from dataclasses import replace
from pathlib import Path

from benchmarks.calibration_report import report
from benchmarks.calibration_results import Results
from benchmarks.calibration_tasks import HARM, SAMPLE_ROWS
from transcal_core.estimation.accuracy.coverage import MEASURED, Coverage
from transcal_core.estimation.tuning import TUNING

ROOT = Path(__file__).parents[1]


def coverage_of(results: Results) -> Coverage:
    """Count what the interval's help text reports."""
    return Coverage(
        shifted=results.size("Shifted"),
        held=results.count("Shifted", "covered"),
        held_on_logits=results.count("Shifted", "covered", "Logits only"),
        tabular=results.size("Tabular"),
        held_on_tabular=results.count("Tabular", "covered"),
    )


def readme_lines(results: Results) -> list[str]:
    """Return every part of the README that holds a figure of this benchmark."""
    ece, labelled = (
        results.methods[results.group == "Shifted"].mean(),
        f"{SAMPLE_ROWS} target labels",
    )
    auto, with_labels = results.means("Shifted"), results.means("Shifted", labelled)
    cells = [
        ece["none"],
        ece["transcal"],
        ece["temperature"],
        auto.ece,
        with_labels.ece,
        ece["oracle"],
    ]
    tasks, tabular = results.size("Shifted"), results.methods[results.group == "Tabular"].mean()
    return [
        f"[{tasks} shifted tasks]",
        f"| {' | '.join(f'{cell:.1%}' for cell in cells)} |",
        f"Its 90% interval held the true accuracy on {results.count('Shifted', 'covered')} of the "
        f"{tasks}, and it was over {100 * HARM:.0f} points worse than temperature scaling on "
        f"{results.count('Shifted', 'harmed')}.",
        f"On {results.size('Tabular')} tabular tasks it gains little: {tabular['auto']:.1%} "
        f"against {tabular['none']:.1%} uncalibrated.",
        f"about {100 * auto.width:.0f} points wide for a network whose inputs have moved, or "
        f"{100 * with_labels.width:.0f} with {SAMPLE_ROWS} labels",
    ]


def stale_figures(results: Results, root: Path = ROOT) -> list[str]:
    """Return what to change, one line a fault."""
    faults = []
    # The constants for two classes have their own benchmark, with more tasks.
    if (fitted := replace(results.fitted, binary=TUNING.binary)) != TUNING:
        faults.append(f"Set TUNING in transcal_core/estimation/tuning.py to {fitted}.")
    if (coverage := coverage_of(results)) != MEASURED:
        faults.append(
            f"Set MEASURED in transcal_core/estimation/accuracy/coverage.py to {coverage}."
        )
    rows = [line for table in report(results) for line in table.splitlines() if line[:1] == "|"]
    for name, lines in (("README.md", readme_lines(results)), ("docs/benchmark.md", rows)):
        text = " ".join((root / name).read_text(encoding="utf-8").split())
        faults += [f"{name} lacks: {line}" for line in lines if " ".join(line.split()) not in text]
    return faults
