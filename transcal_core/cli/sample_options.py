"""The sample of target rows to label: `--write-sample` out, `--labelled-sample` back in."""

import argparse
from pathlib import Path

from transcal_core.analysis.analysis import Analysis
from transcal_core.analysis.asking import rows_for_next_round
from transcal_core.base.atomic_path import atomic_path
from transcal_core.base.errors import InputError
from transcal_core.cli.input_options import read_options
from transcal_core.data import ShiftData, TargetLabels
from transcal_core.data.label_sample import SAMPLE_ROWS
from transcal_core.io.label_sheet import holds_work, read_label_sheet, sample_to_label
from transcal_core.methods.table import DEFAULT_METHOD, check_takes_sample


def add_labelled_sample(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--labelled-sample",
        metavar="CSV",
        help="fit auto, refit or adapt with this filled-in sample of target rows",
    )


def add_write_sample(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--write-sample", metavar="CSV", help="write the next rows to label")
    parser.add_argument(
        "--sample-rows",
        type=int,
        metavar="N",
        help="how many in all or, with --error-rate, how many more (default: as many as are "
        f"likely needed, or {SAMPLE_ROWS})",
    )


def check_sample_output(args: argparse.Namespace) -> None:
    """Refuse to write the sample over labels that somebody has typed in."""
    path = args.write_sample
    if args.sample_rows is not None and (not path or args.sample_rows < 1):
        raise InputError("--sample-rows needs a number from 1 up, and --write-sample.")
    if path and Path(path).is_file() and holds_work(_content_of(path), Path(path).name):
        raise InputError(
            f"{path} exists and is not a blank sample, so writing it would wipe what it holds. "
            "Pass a filled-in sample as --labelled-sample, or write to another path."
        )


def read_sample(data: ShiftData, args: argparse.Namespace) -> TargetLabels | None:
    if not (path := getattr(args, "labelled_sample", None)):
        return None
    check_takes_sample(getattr(args, "method", DEFAULT_METHOD), "--labelled-sample")
    return read_label_sheet(data, _content_of(path), Path(path).name, read_options(args))


def write_sample(analysis: Analysis, args: argparse.Namespace) -> None:
    if args.write_sample:
        have, size = len(analysis.given or ()), args.sample_rows
        more = rows_for_next_round(analysis) if size is None else size
        if size is not None and analysis.tolerated is None:
            more -= have
        wanted = analysis.next_draws(more) if more > 0 else {}
        write_sheet(analysis.data, wanted, analysis.given, args)


def write_sheet(
    data: ShiftData, wanted: dict[int, int], given: TargetLabels | None, args: argparse.Namespace
) -> None:
    # Once more, since labels may have been saved while the fit ran.
    check_sample_output(args)
    with atomic_path(args.write_sample) as path:
        path.write_bytes(sample_to_label(data, wanted, given))


def _content_of(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
