"""Files on disk and in object stores, behind the same few functions."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self
from urllib.parse import quote, unquote

import pyarrow as pa

from transcal_core.base.errors import InputError
from transcal_core.data.user_array import printable
from transcal_core.io.readers.failures import store_error
from transcal_core.io.readers.file import File

# A drive letter is no scheme.
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# Each refill is a request.
_REMOTE_BUFFER = 1 << 21


@dataclass(frozen=True)
class Address:
    """A file or folder on one of pyarrow's file systems. It prints without password or options."""

    shown: str
    path: str
    filesystem: Any = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.shown

    def __truediv__(self, name: str) -> Self:
        return replace(self, shown=f"{self.shown}/{name}", path=f"{self.path}/{name}")

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix

    @property
    def parent(self) -> Self:
        return replace(self, shown=self.shown.rpartition("/")[0], path=self.path.rpartition("/")[0])

    def exists(self) -> bool:
        return self.is_dir() or self.is_file()

    def is_dir(self) -> bool:
        return bool(self.info().type.name == "Directory")

    def is_file(self) -> bool:
        return bool(self.info().is_file)

    def info(self) -> Any:
        with self.reached():
            return self.filesystem.get_file_info(self.path)

    @contextmanager
    def reached(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise store_error(self.shown, error) from error


Location = Path | Address


@dataclass(frozen=True, kw_only=True)
class StoredFile(File):
    """A file that another process can open too."""

    location: Location


def is_address(text: str) -> bool:
    return _ADDRESS.match(text) is not None


def locate(source: "str | os.PathLike[str] | Address") -> Location:
    """Take text such as s3://bucket/key as an address, and anything else as a path."""
    if isinstance(source, Address):
        return source
    if not isinstance(source, str) or not is_address(source):
        return Path(os.path.expanduser(source))  # noqa: PTH111 (never raises)
    import pyarrow.fs

    shown = printable(re.sub(r"(?<=://)[^/@:]*:.*@", "", source).partition("?")[0])
    try:
        # Options are left alone; a key may hold spaces and accents, which a URI may not.
        key, mark, options = source.partition("?")
        uri = quote(key, safe="%/:@=+,&;$!*'()") + mark + options
        filesystem, path = pyarrow.fs.FileSystem.from_uri(uri)
    except (OSError, ValueError, ImportError, pa.ArrowException) as error:
        # Arrow repeats the address, password and all.
        cause = re.sub(r"[\w+]+://\S+", "…", str(error))
        raise InputError(
            f"Cannot open {shown} ({printable(cause)}). Give a path, or an address that pyarrow "
            "knows, such as s3://bucket/key."
        ) from None
    if filesystem.type_name == "local":
        return Path(path)
    decoded = Address(shown.rstrip("/"), path.rstrip("/"), filesystem)
    # A key is typed as the store lists it, as in hour=10%3A00, or else as a URL spells it.
    typed = decoded.shown.partition("://")[2]
    if typed == decoded.path or unquote(typed) != decoded.path:
        return decoded
    literal = replace(decoded, path=typed)
    return decoded if not literal.exists() and decoded.exists() else literal


def contains(outer: Location, inner: Location) -> bool:
    """Say whether `inner` is `outer` or lies inside it."""
    if isinstance(outer, Path) and isinstance(inner, Path):
        found = inner.resolve()
        # A file of the folder may be a link to somewhere else.
        if (
            found.is_file()
            and outer.is_dir()
            and any(path.is_file() and path.samefile(found) for path in outer.rglob("*"))
        ):
            return True
        if not outer.exists():
            return outer.resolve() == found
        # On a disk that ignores case, two spellings can be one file.
        return any(path.exists() and path.samefile(outer) for path in (found, *found.parents))
    if isinstance(outer, Address) and isinstance(inner, Address):
        same_store = outer.filesystem.type_name == inner.filesystem.type_name
        return same_store and PurePosixPath(inner.path).is_relative_to(outer.path)
    return False


def arrow_input(location: Location) -> Any:
    if isinstance(location, Path):
        return pa.OSFile(os.fsencode(location))
    return location.filesystem.open_input_file(location.path)


def arrow_output(location: Location) -> Any:
    if isinstance(location, Path):
        return pa.OSFile(os.fsencode(location), "wb")
    return location.filesystem.open_output_stream(location.path, compression=None)


def _open(location: Location) -> IO[bytes]:
    if isinstance(location, Path):
        return location.open("rb")
    return io.BufferedReader(arrow_input(location), _REMOTE_BUFFER)


def file_at(location: Location, name: str, size: int | None = None) -> StoredFile:
    if size is None:
        size = location.stat().st_size if isinstance(location, Path) else location.info().size
    return StoredFile(printable(name), size, partial(_open, location), location=location)


def files_under(folder: Location) -> Iterator[StoredFile]:
    """Yield the files at any depth, named from `folder` down, without entering dot folders."""
    if isinstance(folder, Address):
        import pyarrow.fs

        with folder.reached():
            selector = pyarrow.fs.FileSelector(folder.path, recursive=True)
            found = folder.filesystem.get_file_info(selector)
        for info in sorted(found, key=lambda info: info.path):
            if info.is_file:
                name = PurePosixPath(info.path).relative_to(folder.path).as_posix()
                yield replace(file_at(folder / name, name, info.size), found=True)
        return
    for parent, folders, names in os.walk(folder):
        # Hudi's marks a table whose files cannot simply be read.
        folders[:] = sorted(name for name in folders if name[0] != "." or name == ".hoodie")
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file():
                yield replace(file_at(path, path.relative_to(folder).as_posix()), found=True)
