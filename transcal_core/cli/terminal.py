"""Results, notices and progress on the terminal."""

import argparse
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
_LOG_SECONDS = 5.0


@contextmanager
def show_progress() -> Iterator[None]:
    """Rewrite one line on a terminal; in a log, add a line every few seconds."""
    latest, finished, started = "", Event(), time.monotonic()
    live = sys.stderr.isatty()

    def remember(activity: str, fraction: float | None) -> None:
        nonlocal latest
        latest = activity if fraction is None else f"{activity}: {fraction:.0%}"

    def tick() -> None:
        wait = _QUIET_SECONDS
        while not finished.wait(wait):
            wait = 0.2 if live else _LOG_SECONDS
            if latest:
                text = f"{latest} ({time.monotonic() - started:.0f} s)"
                print(
                    f"\x1b[K{text}\r" if live else text,
                    end="" if live else "\n",
                    file=sys.stderr,
                    flush=True,
                )

    ticker = Thread(target=tick, daemon=True)
    ticker.start()
    try:
        with listening(remember):
            yield
    finally:
        finished.set()
        ticker.join()
        if live:
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def show(text: str, stream: TextIO | None = None) -> None:
    """Print a result, over any progress line, and without control characters from the data."""
    clean = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    stream = stream or sys.stdout
    print(f"\x1b[K{clean}" if stream.isatty() else clean, file=stream)


def for_command(notice: Notice, args: argparse.Namespace) -> Notice:
    """Leave out advice that names a flag which the running command lacks."""
    usable = all(hasattr(args, option.name) for option in notice.options)
    return notice if usable else replace(notice, advice="", options=())


def show_notices(notices: Iterable[Notice], args: argparse.Namespace) -> None:
    for notice in notices:
        level = "Warning" if notice.level == "warning" else "Note"
        show(f"{level}: {for_command(notice, args)}".replace("\n", " "), sys.stderr)
