"""A file to read, wherever it came from."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from transcal_core.data.tables.table import Table
from transcal_core.io.readers.limits import Budget


@dataclass(frozen=True)
class File:
    """One file, unpacked as it is read. `name` is its key in `roles`."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    packed: bool = False
    found: bool = False
    """It came with a folder or an archive, and may have nothing to do with the data."""
    archive: str = ""

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def seekable(self, budget: Budget) -> IO[bytes]:
        """Open for random access, which packed streams are too slow at."""
        if not self.packed:
            return self.open()
        budget.check((self.size // 4,), 4, self.name)
        return io.BytesIO(self.head(self.size))


@dataclass(frozen=True, kw_only=True)
class FrameFile(File):
    """A DataFrame that stands where a file would."""

    table: Table
