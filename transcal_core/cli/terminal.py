"""Results, notices and progress on the terminal."""

import argparse
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Event, Thread
from typing import TextIO

from transcal_core.base.notices import Notice
from transcal_core.base.progress import listening

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_BAR, _BLOCK = 24, 4


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw a bar on a terminal once the work has taken a second. A log gets nothing."""
    if not sys.stderr.isatty():
        yield
        return
    latest: tuple[str, float | None] = ("", None)
    finished, started = Event(), time.monotonic()

    def remember(activity: str, fraction: float | None) -> None:
        nonlocal latest
        latest = activity, fraction

    def tick() -> None:
        wait = _QUIET_SECONDS
        while not finished.wait(wait):
            wait = _REDRAW_SECONDS
            if latest[0]:
                line = _progress_line(*latest, time.monotonic() - started)
                print(f"\x1b[K{line}\r", end="", file=sys.stderr, flush=True)

    ticker = Thread(target=tick, daemon=True)
    ticker.start()
    try:
        with listening(remember):
            yield
    finally:
        finished.set()
        ticker.join()
        print("\x1b[K", end="", file=sys.stderr, flush=True)


def _progress_line(activity: str, fraction: float | None, seconds: float) -> str:
    """Work of unknown length gets a block that travels along the bar."""
    if fraction is None:
        bar, share = " " * (int(10 * seconds) % (_BAR - _BLOCK + 1)) + "#" * _BLOCK, ""
    else:
        bar, share = "#" * round(_BAR * min(fraction, 1.0)), f"{fraction:.0%}"
    line = f"[{bar:<{_BAR}}] {share:>4} {seconds:3.0f} s  {_clean(activity)}"
    return line[: shutil.get_terminal_size().columns - 1]


def show(text: str, stream: TextIO | None = None) -> None:
    """Print a result, over any progress line, and without control characters from the data."""
    clean, stream = "\n".join(map(_clean, text.split("\n"))), stream or sys.stdout
    print(f"\x1b[K{clean}" if stream.isatty() else clean, file=stream)


def _clean(line: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def for_command(notice: Notice, args: argparse.Namespace) -> Notice:
    """Leave out advice that names a flag which the running command lacks."""
    usable = all(hasattr(args, option.name) for option in notice.options)
    return notice if usable else replace(notice, advice="", options=())


def show_notices(notices: Iterable[Notice], args: argparse.Namespace) -> None:
    for notice in notices:
        level = "Warning" if notice.level == "warning" else "Note"
        show(f"{level}: {for_command(notice, args)}".replace("\n", " "), sys.stderr)
