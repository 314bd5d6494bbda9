"""`transcal compare`: every method on one or more data sets."""

import argparse
import json
import sys
from dataclasses import asdict, replace
from typing import Any

from transcal_core.analysis.analysis import Analysis
from transcal_core.analysis.comparison import Entry, compare
from transcal_core.cli.fit_options import add_fit_options, analysis_of, read
from transcal_core.cli.input_options import load_tasks
from transcal_core.cli.terminal import show
from transcal_core.methods.table import METHODS
from transcal_core.views.records import calibrator_record
from transcal_core.views.tables import method_table, task_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fit_options(parser, one_method=False)
    form = parser.add_mutually_exclusive_group()
    for name, title in (("json", "JSON"), ("csv", "CSV"), ("markdown", "Markdown")):
        form.add_argument(f"--{name}", action="store_true", help=f"print the result as {title}")


def run(args: argparse.Namespace) -> int:
    sets = load_tasks(args, args.data, lambda paths: read(paths, args))
    analyses = [analysis_of(data, args) for data in sets]
    if args.json:
        show(json.dumps({"tasks": [_record(each) for each in analyses]}, indent=2, allow_nan=False))
        return 0
    table = task_table(analyses) if len(analyses) > 1 else method_table(analyses[0])
    if args.csv:
        # Programs rely on these columns, so what the figures are goes to standard error.
        print(replace(table, records=()).to_csv().replace("\r\n", "\n"), end="")
        print(table.note, file=sys.stderr)
    elif args.markdown:
        show(table.to_markdown().strip())
    else:
        skipped = {name: why for each in analyses for name, why in compare(each).skipped.items()}
        show(
            "\n".join(
                [table.to_text(), *(f"Not run: {why}" for why in dict.fromkeys(skipped.values()))]
            )
        )
    return 0


def _record(analysis: Analysis) -> dict[str, Any]:
    comparison = compare(analysis)
    return {
        "name": analysis.data.name,
        "ranked": comparison.measured,
        "methods": [_entry(entry) for entry in comparison.entries],
        "skipped": comparison.skipped,
    }


def _entry(entry: Entry) -> dict[str, Any]:
    fitted = entry.calibrator
    measured = None
    if entry.measures is not None and entry.ece_difference is not None:
        gap, interval = entry.ece_difference
        measured = asdict(entry.measures) | {
            "ece_minus_temperature": gap,
            "intervals": entry.intervals | {"ece_minus_temperature": interval},
        }
    return {
        **calibrator_record(fitted),
        "mean_confidence": entry.mean_confidence,
        "may_change_predictions": METHODS[fitted.method].changes_predictions,
        "predictions_changed": entry.changed_share,
        "measured": measured,
    }
