"""`transcal fit`: fit a calibrator, and say what was found."""

import argparse
import json
import sys
import textwrap

from transcal_core.analysis.analysis import Analysis
from transcal_core.base.atomic_path import atomic_path
from transcal_core.base.errors import InputError
from transcal_core.cli.fit_options import add_fit_options, analysis_of, inputs_of, read
from transcal_core.cli.outputs import check_outputs
from transcal_core.cli.sample_options import add_write_sample, check_sample_output, write_sample
from transcal_core.cli.terminal import show
from transcal_core.io.writers import csv_notices
from transcal_core.methods.table import title_of
from transcal_core.views import binary, summary
from transcal_core.views.records import fit_record
from transcal_core.views.review import target_rows_file
from transcal_core.views.verdict import verdict_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fit_options(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("-o", "--output", metavar="JSON", help="save the calibrator")
    parser.add_argument(
        "--write-rows",
        metavar="FILE",
        help="write each target row's probabilities and p_correct, as .csv or .parquet",
    )
    add_write_sample(parser)
    logs = parser.add_argument_group("a target too large to load")
    logs.add_argument("--target", metavar="PARQUET", help="draw the target rows from this log")
    logs.add_argument(
        "--target-rows",
        type=int,
        default=50_000,
        metavar="N",
        help="how many (default: %(default)s)",
    )
    logs.add_argument("--scheduler", metavar="ADDRESS", help="draw them on this Dask cluster")


def run(args: argparse.Namespace) -> int:
    check_outputs(inputs_of(args), args.output, args.write_sample, args.write_rows)
    check_sample_output(args)
    if args.write_rows and not args.write_rows.lower().endswith((".csv", ".parquet")):
        raise InputError(f"--write-rows is {args.write_rows}. End the name in .csv or .parquet.")
    if args.scheduler is not None and args.target is None:
        raise InputError("--scheduler needs --target, the Parquet log to draw rows from.")
    analysis = analysis_of(read(args.data, args), args)
    result = (
        json.dumps(fit_record(analysis), indent=2, allow_nan=False)
        if args.json
        else _describe(analysis)
    )
    if args.output:
        analysis.calibrator.save(args.output)
    if args.write_rows:
        _write_rows(analysis, args.write_rows)
    write_sample(analysis, args)
    show(result)
    return 0


def _write_rows(analysis: Analysis, name: str) -> None:
    as_csv = name.lower().endswith(".csv")
    with atomic_path(name) as path:
        path.write_bytes(target_rows_file(analysis, "csv" if as_csv else "parquet"))
    for notice in csv_notices(analysis.data) if as_csv else ():
        print(notice, file=sys.stderr)


def _describe(analysis: Analysis) -> str:
    def labelled(label: str, text: str) -> str:
        return textwrap.fill(text, 100, initial_indent=f"{label:<17}", subsequent_indent=" " * 17)

    calibrator, verdict = analysis.chosen, verdict_of(analysis)
    blocks = [
        [f"{analysis.data.name}: {title_of(calibrator.method)} ({calibrator.method})"],
        [textwrap.fill(verdict.headline, 100)],
        [labelled(each.label, f"{each.value:<9} {each.note}") for each in summary.cards(analysis)],
        *([text] for text in _decisions(analysis)),
        [
            labelled("What to do", verdict.next_step),
            *(labelled(*point) for point in summary.verdict_points(analysis)),
            labelled("Caveat", verdict.caveat),
        ],
        [
            labelled(each.level.title(), f"{each} [{each.code}]")
            for each in analysis.notices(calibrator)
        ],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _decisions(analysis: Analysis) -> list[str]:
    if not analysis.is_binary:
        return [binary.class_table(analysis).to_text()]
    tables = (binary.metrics_table(analysis), binary.confusion_table(analysis))
    return [textwrap.fill(binary.threshold_note(analysis), 100), *(t.to_text() for t in tables)]
