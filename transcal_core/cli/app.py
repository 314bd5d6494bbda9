"""`transcal app`: open the dashboard."""

import argparse
from importlib import import_module

from transcal_core.base.errors import InputError
from transcal_core.base.progress import announce
from transcal_core.cli.input_options import add_input_options, load_tasks
from transcal_core.projects.store import is_project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="*", metavar="DATA", help="model outputs or a project to open with"
    )
    parser.add_argument("--port", type=int, help="default: 8501, or the next that is free")
    parser.add_argument("--host", help="the address to listen on (default: this machine only)")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="answer to this name too, beside the address and localhost; may be repeated; '*' "
        "answers to any name",
    )
    parser.add_argument(
        "--allow-changes",
        action="store_true",
        help="let visitors change a project's folder, also with --host or --allow-host",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    add_input_options(parser)


def open_project(path: str, args: argparse.Namespace, read_only: bool) -> object:
    # Imported here, since it brings pandas, which the first page does not otherwise need.
    module = import_module("transcal_core.projects.project")
    project = module.Project.open(path, max_gb=args.max_gb, read_only=read_only)
    project.data(project.latest)
    return project


def run(args: argparse.Namespace) -> int:
    if args.port is not None and not 0 < args.port < 65536:
        raise InputError(f"--port is {args.port}. Give a number from 1 to 65535.")
    # The library itself never depends on the dashboard; this command only hands over to it.
    server = import_module("transcal_ui.server")
    read_only = not args.allow_changes and server.beyond_loopback(args.host, args.allow_host)
    projects = [open_project(path, args, read_only) for path in args.data if is_project(path)]
    sets = []
    if files := [path for path in args.data if not is_project(path)]:
        sets = load_tasks(args, files)
    # Reading is over, and its progress must not be told for as long as the server runs.
    announce("")
    server.STARTING_PROJECTS[:] = projects
    server.serve(sets, server.flags_for(args.host, args.allow_host, args.port), args.no_browser)
    return 0
