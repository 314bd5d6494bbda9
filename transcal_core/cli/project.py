"""`transcal project`: follow one model from batch to batch."""

import argparse
import json
import sys
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from transcal_core.base.errors import InputError
from transcal_core.base.notices import Notice, merge_notices
from transcal_core.base.progress import announce
from transcal_core.cli.fit_options import (
    add_binary_options,
    add_class_mix,
    add_random,
    class_mix_of,
)
from transcal_core.cli.input_options import add_input_options, read_options
from transcal_core.cli.terminal import show, show_notices
from transcal_core.data.dates import PERIODS
from transcal_core.projects.project import Project
from transcal_core.projects.records import DEFAULT_METRIC, DEFAULT_TOLERANCE
from transcal_core.views import history

ALERT = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, act: Callable[[argparse.Namespace], int], purpose: str) -> Any:
        command = actions.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        command.add_argument("folder", metavar="DIR", help="the project's folder")
        command.set_defaults(act=act)
        return command

    init = action("init", _init, "make a project from labelled rows")
    init.add_argument("files", nargs="+", metavar="REFERENCE", help="scores with their labels")
    init.add_argument(
        "--metric", default=DEFAULT_METRIC, metavar="NAME", help="to alert on (default: accuracy)"
    )
    init.add_argument(
        "--tolerance",
        type=float,
        default=DEFAULT_TOLERANCE,
        help="how much worse than on the reference it may be (default: %(default)s)",
    )
    add_class_mix(init)
    add_binary_options(init)
    add_input_options(init)

    add = action("add", _add, f"add batches of scores; exits {ALERT} on an alert")
    add.add_argument("files", nargs="+", metavar="BATCH", help="scores, read as the reference was")
    naming = add.add_mutually_exclusive_group()
    naming.add_argument("--name", help="default: the file's name")
    naming.add_argument("--by", metavar="COLUMN", help="cut a log into batches by this date column")
    add.add_argument("--period", choices=PERIODS, help="of each batch, with --by (default: week)")
    add.add_argument("--overwrite", action="store_true", help="replace a batch of the same name")

    labels = action("labels", _labels, "add labels, joined by id")
    labels.add_argument("files", nargs="+", metavar="LABELS", help="a table of ids and labels")
    labels.add_argument("--batch", metavar="NAME", help="join them to this batch alone")
    labels.add_argument("--overwrite", action="store_true", help="correct labels that conflict")

    for each in (add, labels):
        add_random(each)
        add_input_options(each)
    for each in (add, action("show", _show, "list the batches, oldest first")):
        each.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> int:
    status: int = args.act(args)
    return status


def _init(args: argparse.Namespace) -> int:
    announce("Reading the reference")
    project = Project.create(
        args.folder,
        args.files,
        metric=args.metric,
        tolerance=args.tolerance,
        positive_class=args.positive_class,
        decision_threshold=args.decision_threshold,
        class_mix=class_mix_of(args.class_mix),
        **vars(read_options(args, args.files)),
    )
    _warn(project.settings.notices, args)
    show(f"Made the project {args.folder}. {history.reference_line(project.settings)}")
    show(f"{history.alert_rule(project.settings)}\n{history.NO_BATCHES}")
    return 0


def _add(args: argparse.Namespace) -> int:
    if args.period and args.by is None:
        raise InputError("--period needs --by, the date column to cut by.")
    project = Project.open(args.folder, max_gb=args.max_gb)
    announce("Reading the batch")
    added = project.add(
        *args.files,
        name=args.name,
        by=args.by,
        period=args.period or "week",
        random=args.random,
        overwrite=args.overwrite,
        **vars(read_options(args, args.files)),
    )
    _warn(merge_notices(*(each.notices for each in added)), args)
    # A job that is run again repeats its answer, but old periods of a log do not alert for ever.
    told = [each for each in added if each.new] or added[-1:]
    settings = project.settings
    if args.json:
        records = [history.batch_record(each.batch, settings) | {"new": each.new} for each in added]
        show(json.dumps(history.project_record(records, settings), indent=2))
        for each in (each for each in told if each.alert):
            show(history.batch_line(each.batch, settings), sys.stderr)
    else:
        show("\n".join(history.added_line(each, settings) for each in told))
    return ALERT if any(each.alert for each in told) else 0


def _labels(args: argparse.Namespace) -> int:
    project = Project.open(args.folder, max_gb=args.max_gb)
    before = project.batches
    announce("Reading the labels")
    report = project.add_labels(
        *args.files,
        batch=args.batch,
        random=args.random,
        overwrite=args.overwrite,
        **vars(read_options(args, args.files)),
    )
    show("\n".join(history.label_lines(report, before, project.batches, project.settings)))
    _warn(report.notices, args)
    if report.conflicts:
        _warn([Notice("", "To correct known labels, add them with --overwrite.")], args)
    if report.ambiguous and args.batch is None:
        _warn([Notice("", "If the ids repeat from batch to batch, name one with --batch.")], args)
    return 0


def _show(args: argparse.Namespace) -> int:
    project = Project.open(args.folder)
    batches, settings = project.batches, project.settings
    if args.json:
        records = [history.batch_record(each, settings) for each in batches]
        show(json.dumps(history.project_record(records, settings), indent=2))
        return 0
    blocks = [textwrap.fill(history.headline(batches, settings), 100)]
    if batches:
        blocks.append(history.batch_table(batches, settings, settings.metric).to_text())
        figures = history.cards(batches, settings, settings.metric)
        blocks.append("\n".join(f"{each.label}: {each.value} ({each.note})" for each in figures))
    show("\n\n".join([*blocks, textwrap.fill(history.alert_rule(settings), 100)]))
    return 0


def _warn(notices: Iterable[Notice], args: argparse.Namespace) -> None:
    show_notices((notice for notice in notices if notice.level == "warning"), args)
