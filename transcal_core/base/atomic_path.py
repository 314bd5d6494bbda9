"""Write a file or a folder whole, or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from transcal_core.base.errors import InputError

PARTIAL = ".transcal-*.partial"
"""The name of an output while it is being written."""


@contextmanager
def atomic_path(path: str | Path, *, folder: bool = False) -> Iterator[Path]:
    """Yield a hidden path to write, which takes the place of `path` only if all goes well.

    With `folder` it is a new folder, and never replaces one that holds anything.
    """
    try:
        final = Path(path).resolve()
        if folder and final.exists() and (not final.is_dir() or any(final.iterdir())):
            raise InputError(f"{path} already exists. Name a new folder, or remove that one.")
        if not folder and final.exists() and not final.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        _remove_abandoned(final.parent)
        temporary = final.with_name(partial_name())
        try:
            if folder:
                temporary.mkdir()
            else:
                temporary.touch(exist_ok=False)
            if final.exists():
                shutil.copymode(final, temporary)
            with _locked(temporary):
                yield temporary
                temporary.replace(final)
        finally:
            _remove(temporary)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check that its folder exists, may "
            "be written to and has room."
        ) from error


def partial_name() -> str:
    return PARTIAL.replace("*", secrets.token_hex(6))


@contextmanager
def _locked(path: Path) -> Iterator[bool]:
    """Yield whether this process holds the path's lock, which the system frees if it is killed."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    held, descriptor = False, os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        yield held
    finally:
        os.close(descriptor)


def _remove_abandoned(folder: Path) -> None:
    """Remove what a killed writer left in this folder."""
    for path in folder.glob(PARTIAL):
        with suppress(OSError), _locked(path) as abandoned:
            if abandoned:
                _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def check_writable(path: str | Path) -> None:
    """Raise now what `atomic_path` would raise after the work. Nothing is changed."""
    with suppress(_Rehearsal), atomic_path(path):
        raise _Rehearsal


class _Rehearsal(Exception):
    pass
