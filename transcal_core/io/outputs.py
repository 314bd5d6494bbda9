"""Write a file or a folder, on disk or in an object store, so that no part passes for the whole."""

import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from transcal_core.base.atomic_path import PARTIAL, atomic_path, partial_name
from transcal_core.base.errors import InputError
from transcal_core.io.readers.parquet_folders import INCOMPLETE
from transcal_core.io.readers.storage import (
    Address,
    Location,
    arrow_input,
    arrow_output,
    files_under,
)

# pyarrow moves an object with one request to copy it, which S3 refuses beyond this size.
LARGEST_MOVE = 5 * 10**9
_ABANDONED = 7 * 24 * 3600


def whole_output(location: Location, *, folder: bool = False) -> AbstractContextManager[Location]:
    """Yield where to write. With `folder` it is a new folder, and the parts go inside."""
    if isinstance(location, Path):
        return atomic_path(location, folder=folder)
    return _marked_folder(location) if folder else _moved_object(location)


@contextmanager
def _moved_object(final: Address) -> Iterator[Address]:
    """pyarrow cannot abandon an upload: closing it publishes what was sent. So use a hidden key."""
    if final.is_dir() or "/" not in final.path:
        raise InputError(f"Cannot write {final}: it is a folder or a bucket. Name a file.")
    temporary = final.parent / partial_name()
    try:
        with final.reached():
            _touch(temporary)
            _discard_abandoned(final.parent)
            yield temporary
            if temporary.info().size <= LARGEST_MOVE:
                final.filesystem.move(temporary.path, final.path)
            else:
                _copy(temporary, final)
    except BaseException:
        _discard(temporary)
        raise


@contextmanager
def _marked_folder(folder: Address) -> Iterator[Address]:
    """A store cannot rename a folder, so a marker stands in it until every part is there.

    The marker outlasts a failure, because a worker may yet finish a part.
    """
    if folder.is_file() or (folder.is_dir() and _parts(folder)):
        raise InputError(f"{folder} already exists. Name a new folder, or remove that one.")
    with folder.reached():
        _touch(folder / INCOMPLETE)
        try:
            yield folder
        except BaseException:
            with suppress(InputError):
                for name in _parts(folder):
                    if name.startswith("part-"):
                        _discard(folder / name)
            raise
        _touch(folder / "_SUCCESS")
        folder.filesystem.delete_file((folder / INCOMPLETE).path)


def _discard_abandoned(folder: Address) -> None:
    """Remove what a killed job left. A store has no locks, so only age tells."""
    import pyarrow.fs

    with suppress(OSError):
        for info in folder.filesystem.get_file_info(pyarrow.fs.FileSelector(folder.path)):
            if fnmatch(info.base_name, PARTIAL) and time.time() - info.mtime_ns / 1e9 > _ABANDONED:
                _discard(folder / info.base_name)


def _parts(folder: Address) -> list[str]:
    return [file.name for file in files_under(folder) if file.name != INCOMPLETE]


def _touch(address: Address) -> None:
    """Write an empty object, which also shows early whether writing is allowed."""
    arrow_output(address).close()


def _copy(temporary: Address, final: Address) -> None:
    with arrow_input(temporary) as source:
        sink = arrow_output(final)
        try:
            with sink:
                shutil.copyfileobj(source, sink, 1 << 25)
        except BaseException:
            _discard(final)
            raise
    _discard(temporary)


def _discard(address: Address) -> None:
    with suppress(OSError):
        address.filesystem.delete_file(address.path)
