"""The speed of projects, as ratios from one run: `python -m benchmarks.projects`."""

import argparse
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright

from benchmarks.speed.browser import chromium, dashboard, settle
from transcal_core import Project

ROWS, REPEATS = 5000, 9
_NUMBERS = itertools.count(1)
# NannyML needs an older pandas, so it runs in an interpreter of its own.
_CBPE = """
import sys, time, statistics, nannyml, pandas
reference, batch = (pandas.read_parquet(path) for path in sys.argv[1:3])
for rows in (reference, batch):
    rows["y_pred"] = (rows.y_pred_proba >= 0.5).astype(int)
model = nannyml.CBPE(
    y_pred_proba="y_pred_proba", y_pred="y_pred", y_true="y_true", metrics=sys.argv[3:],
    problem_type="classification_binary", chunk_size=len(batch),
).fit(reference)
times = []
for _ in range(21):
    start = time.process_time()
    model.estimate(batch)
    times.append(time.process_time() - start)
print(statistics.median(times))
"""
# A child's peak memory starts from its parent's, so the command reports its own.
_COMMAND = """
import sys, time
from transcal_core.cli import main
assert main(sys.argv[1:]) in (0, 3)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time(), int(peak.split()[1]) / 1024)
"""


def scores(number: int, labelled: bool = False) -> pd.DataFrame:
    """Return a binary model's scores. Each batch has drifted by a random amount."""
    generator = np.random.default_rng(number)
    drift = generator.normal(0, 0.5) if number else 0.0
    chance = 1 / (1 + np.exp(1 - drift - 2 * generator.normal(size=ROWS)))
    rows = pd.DataFrame({"id": number * ROWS + np.arange(ROWS), "y_pred_proba": chance})
    return rows.assign(y_true=(generator.random(ROWS) < chance).astype(int)) if labelled else rows


def _next_file(folder: Path) -> Path:
    path = folder / f"batch-{(number := next(_NUMBERS))}.parquet"
    scores(number).to_parquet(path)
    return path


def _add_in_process(project: Project, folder: Path) -> tuple[float, ...]:
    path = _next_file(folder)
    start = time.process_time(), time.perf_counter()
    project.add(path)
    return 1000 * (time.process_time() - start[0]), 1000 * (time.perf_counter() - start[1])


def _add_labels(project: Project, folder: Path) -> tuple[float, ...]:
    rows = scores(next(_NUMBERS), labelled=True)
    project.add(rows.drop(columns="y_true"))
    start = time.process_time()
    project.add_labels(rows[["id", "y_true"]])
    return (1000 * (time.process_time() - start),)


def _add_by_command(project: Project, folder: Path) -> tuple[float, ...]:
    words = ["project", "add", str(project.folder), str(_next_file(folder))]
    printed = subprocess.check_output([sys.executable, "-c", _COMMAND, *words], text=True)
    return tuple(map(float, printed.split()[-2:]))


def _open_page(page: Page, url: str) -> tuple[float, ...]:
    """Time a new visitor's way from the Data page to Over time's drawn charts and table."""
    page.goto(f"{url}/Data")
    settle(page)
    start = time.perf_counter()
    page.get_by_test_id("stSidebar").get_by_role("link", name="Over time").click()
    page.wait_for_selector(".st-key-history-temperature .point", state="attached")
    page.wait_for_selector(".st-key-history-chart .point", state="attached")
    page.get_by_text("Download the project").wait_for()
    return (1000 * (time.perf_counter() - start),)


def _in_turns(jobs: Mapping[int, Callable[[], tuple[float, ...]]], *units: str) -> None:
    """Run the jobs alternately, so that both meet the same load, and print a row a figure."""
    runs = np.array([[job() for job in jobs.values()] for _ in range(REPEATS)])
    for (few, many), unit in zip(np.median(runs, axis=0).T, units, strict=True):
        print(f"| {unit} | {few:,.4g} | {many:,.4g} | {many / few:.2f} |", flush=True)


def against_cbpe(python: str, project: Project, folder: Path) -> None:
    scores(0, labelled=True).to_parquet(reference := folder / "reference.parquet")
    command = [python, "-W", "ignore", "-c", _CBPE, str(reference), str(_next_file(folder))]
    environment = os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"}
    ours = median(_add_in_process(project, folder)[0] for _ in range(21))
    for metrics in (["accuracy"], ["accuracy", "precision", "recall", "f1", "roc_auc"]):
        theirs = 1000 * float(
            subprocess.check_output(command + metrics, env=environment).split()[-1]
        )
        print(
            f"{ours:.0f} ms; CBPE for {', '.join(metrics)} {theirs:.1f}: {ours / theirs:.1f} times."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cbpe", metavar="PYTHON", help="an interpreter that has NannyML")
    parser.add_argument(
        "--batches", type=int, default=1000, help="of the larger project; 0 for none"
    )
    args = parser.parse_args()
    with TemporaryDirectory() as temporary:
        folder, sizes = Path(temporary), (10, args.batches)
        if args.cbpe:
            against_cbpe(args.cbpe, Project.create(folder / "one", scores(0, True)), folder)
        if not args.batches:
            return
        for size in sizes:
            project = Project.create(folder / str(size), scores(0, True))
            for _ in range(size):
                project.add(scores(next(_NUMBERS)))
        print(f"| What | With 10 batches | With {args.batches:,} | Ratio |\n|---|---|---|---|")
        with (
            sync_playwright() as playwright,
            dashboard(str(folder / str(sizes[0]))) as few,
            dashboard(str(folder / str(sizes[1]))) as many,
        ):
            page = chromium(playwright).new_page(viewport={"width": 1440, "height": 1000})
            page.set_default_timeout(120_000)
            urls = dict(zip(sizes, (few.url, many.url), strict=True))
            _in_turns({n: partial(_open_page, page, urls[n]) for n in sizes}, "Over time, ms")
        projects = {size: Project.open(folder / str(size)) for size in sizes}
        for add, units in (
            (_add_in_process, ("`Project.add`, ms of CPU", "`Project.add`, ms")),
            (_add_labels, ("`Project.add_labels`, ms of CPU",)),
            (_add_by_command, ("`project add`, s of CPU", "`project add`, peak MB")),
        ):
            _in_turns({n: partial(add, projects[n], folder) for n in sizes}, *units)


if __name__ == "__main__":
    main()
