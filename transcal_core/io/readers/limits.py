"""How much a load may take. Declared sizes are checked before anything is allocated."""

import math
import os
from collections.abc import Sequence

from transcal_core.base.errors import InputError, Option
from transcal_core.data.user_array import number

DEFAULT_MAX_GB = 4.0
SETTING = "TRANSCAL_MAX_GB"
# A number takes up to 25 bytes as text and 8 in memory.
_TEXT_FACTOR = 3
# Scores and features pack to a tenth at best; deflate's extreme is a thousandth.
_BOMB_RATIO = 100
_OPTION = Option("max_gb")

Spent = tuple[int, int]


class Budget:
    """The bytes that one load may still use. Every limit scales with `max_gb`."""

    def __init__(self, max_gb: float | None = None) -> None:
        setting = (os.environ.get(SETTING) or DEFAULT_MAX_GB) if max_gb is None else max_gb
        gigabytes = number(setting)
        if gigabytes is None or not 0 < gigabytes < 1e9:
            raise InputError(
                f"The size limit ({SETTING} or {_OPTION}) is {setting!r}. Give a positive number "
                "of gigabytes.",
                _OPTION,
            )
        self.limit = int(gigabytes * 1e9)
        self._scale = max(1.0, gigabytes / DEFAULT_MAX_GB)
        self._arrays = self._unpacked = self._entries = 0

    def refuse(self, where: str, cause: str) -> InputError:
        return InputError(
            f"{where} is too large: {cause}. Use a sample of the rows, or raise the limit of "
            f"{self.limit / 1e9:g} GB ({SETTING}) with {_OPTION}.",
            _OPTION,
        )

    def check(self, shape: Sequence[int], itemsize: int, where: str) -> int:
        """Refuse an array that would not fit; return its size in memory."""
        if any(length < 0 for length in shape):
            raise InputError(f"{where} declares the shape {tuple(shape)}. Export it again.")
        # Narrow types are widened to four bytes, and an empty axis must not hide the others.
        size = math.prod(max(1, length) for length in shape) * max(4, itemsize)
        shown = " × ".join(f"{length:,}" for length in shape)
        if self._arrays + size > self.limit:
            raise self.refuse(where, f"its {shown} values bring the data past the limit")
        if len(shape) > 1 and shape[-1] > (most := int(200_000 * self._scale)):
            raise self.refuse(where, f"its {shown} values have more than {most:,} columns")
        return size

    def take(self, shape: Sequence[int], itemsize: int, where: str) -> None:
        self._arrays += self.check(shape, itemsize, where)

    @property
    def spent(self) -> Spent:
        """The bytes of arrays, and of unpacked files."""
        return self._arrays, self._unpacked

    def take_again(self, spent: Spent, where: str) -> None:
        """Count a file that was parsed under another budget."""
        self._arrays += spent[0]
        if self._arrays > self.limit:
            raise self.refuse(where, "its values bring the data past the limit")
        self.take_unpacked(spent[1], spent[1], where)

    def count_entries(self, count: int, where: str) -> None:
        self._entries += count
        if self._entries > (most := int(10_000 * self._scale)):
            raise self.refuse(where, f"it holds more than {most:,} files or arrays")

    def check_unpacked(self, size: int, packed: int, where: str, binary: bool = False) -> None:
        """Refuse a file that unpacks past the limit, or far beyond what real data does."""
        if self._unpacked + size > _TEXT_FACTOR * self.limit:
            raise self.refuse(where, f"unpacked, the files take {self._unpacked + size:,} bytes")
        # One-hot labels do pack a thousandfold, so arrays get more room than text.
        if size > self.limit // (8 if binary else 256) and size > _BOMB_RATIO * packed:
            raise self.refuse(where, f"{packed:,} bytes unpack to {size:,} or more")

    def take_unpacked(self, size: int, packed: int, where: str, binary: bool = False) -> None:
        self.check_unpacked(size, packed, where, binary)
        self._unpacked += size
