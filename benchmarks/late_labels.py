"""Replay tabular families in order through a project, with labels one period late.

    python -m benchmarks.late_labels FOLDER... [--cbpe PYTHON]

Each folder holds tasks named `family_period.npz`. A family's first period has no earlier labels,
so it is not scored. A binary model's threshold has the best F1 on the validation rows.
"""

import argparse
import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.binary import Case
from benchmarks.binary_cbpe import METRICS as CBPE_METRICS
from benchmarks.calibration_tasks import Task
from transcal_core import Project
from transcal_core.base.logistic import sigmoid
from transcal_core.data.names import natural_key
from transcal_core.projects.records import Batch

METRICS = ("accuracy", *CBPE_METRICS)


def families(folder: Path) -> Iterator[list[Task]]:
    paths = defaultdict(list)
    for path in sorted(folder.glob("*.npz"), key=lambda each: natural_key(each.stem)):
        paths[path.stem.rpartition("_")[0]].append(path)
    return ([Task.read(path) for path in each] for each in paths.values())


def replay(tasks: Sequence[Task]) -> tuple[Batch, ...]:
    """Add each period without its labels, and give them just before the next one."""
    binary = tasks[0].data.n_classes == 2
    threshold = float(sigmoid(np.array(Case.of(tasks[0], "").cut))) if binary else None
    project = Project.create(None, tasks[0].data, decision_threshold=threshold)
    for number, task in enumerate(tasks):
        for data in (task.data.without_target_labels(), task.data):
            project.add(replace(data, source_val_weights=None), name=f"period {number}")
    return project.batches


def cbpe(python: str, tasks: Sequence[Task]) -> list[dict[str, float]]:
    records = [
        {
            "val": sigmoid(case.val).tolist(),
            "target": sigmoid(case.target).tolist(),
            "val_flagged": (case.val >= case.cut).tolist(),
            "target_flagged": (case.target >= case.cut).tolist(),
            "labels": case.task.data.source_val_labels.tolist(),
        }
        for case in (Case.of(task, "") for task in tasks)
    ]
    command = [python, "-W", "ignore", str(Path(__file__).with_name("binary_cbpe.py"))]
    printed = subprocess.check_output(command, input=json.dumps(records), text=True)
    return [dict(zip(CBPE_METRICS, each, strict=False)) for each in json.loads(printed)]


def scores(folder: Path, python: str | None) -> pd.DataFrame:
    """Return a row for each period and metric, with errors and widths in points."""
    pairs = [pair for f in families(folder) for pair in zip(f[1:], replay(f)[1:], strict=True)]
    binary = [task for task, _ in pairs if task.data.n_classes == 2 and python]
    theirs = (
        dict(zip([t.name for t in binary], cbpe(python, binary), strict=True)) if python else {}
    )
    rows = []
    for task, batch in pairs:
        for name in (
            each for each in METRICS if each in batch.metrics and each in batch.label_free
        ):
            truth, row = batch.metrics[name].value, {}
            for kind, figures in (("without", batch.label_free), ("with", batch.estimate.metrics)):
                value, (low, high) = figures[name].value, figures[name].interval
                row[f"error {kind}"], row[f"width {kind}"] = abs(value - truth), high - low
                row[f"held {kind}"] = low <= truth <= high
            row["error CBPE"] = abs(theirs.get(task.name, {}).get(name, np.nan) - truth)
            rows.append({"metric": name} | {key: 100.0 * each for key, each in row.items()})
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--cbpe", metavar="PYTHON", help="an interpreter that has NannyML")
    args = parser.parse_args()
    for folder in args.folders:
        found = scores(folder, args.cbpe)
        every = pd.concat([found, found.assign(metric="all")]).groupby("metric", sort=False)
        table = every.mean().sort_index(axis=1).round(1).assign(figures=every.size())
        means = every.mean()
        table["ratio"] = (means["error with"] / means["error without"]).round(2)
        print(f"{folder.name}\n{table.to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
