"""What readers find in a file, before anything has a role."""

from collections.abc import Callable
from dataclasses import dataclass, field

from transcal_core.base.notices import Notice
from transcal_core.data.tables.table import Table
from transcal_core.data.user_array import UserArray
from transcal_core.io.readers.limits import Budget


@dataclass(frozen=True)
class ReadContext:
    """What the readers of one load share."""

    budget: Budget
    encoding: str | None = None
    notices: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Array:
    """An array that is read only if it gets a role. `name` is empty if it is the whole file."""

    name: str
    shape: tuple[int, ...]
    read: Callable[[], UserArray]


Content = Table | list[Array]
