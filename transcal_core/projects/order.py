"""When a batch was scored, and the order of time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, TypeVar

from transcal_core.data.dates import distinct_values, names_a_birth, names_a_time, read_dates
from transcal_core.data.names import natural_key
from transcal_core.data.split import Split

UNNAMED = "batch-{:08x}"
_UNNAMED = re.compile(r"batch-[0-9a-f]{8}")
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(0[1-9]|1[0-2])\2([0-2]\d|3[01])(?!\d)")


class Timed(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def time(self) -> str | None: ...


Item = TypeVar("Item", bound=Timed)


def time_of(name: str, rows: Split) -> str | None:
    """Return the date in a batch's name or, failing that, the first day in its date column."""
    if (date := _DATE.search(name)) and not _UNNAMED.fullmatch(name):
        return f"{date[1]}-{date[3]}-{date[4]}"
    for header, column in () if rows.columns is None else rows.columns.items():
        if header == rows.id_column or names_a_birth(header):
            continue
        if names_a_time(header) or column.dtype.kind == "M":
            values = distinct_values(column)[1]
            dates = read_dates(values) if len(values) else None
            if dates is not None and dates.days is not None and dates.days.notna().any():
                return f"{dates.days.min():%Y-%m-%d}"
    return None


def oldest_first(batches: Sequence[Item]) -> tuple[Item, ...]:
    """Sort batches, which are given as they were added, among those that they can be compared to.

    Those with a time go by it, and those whose names differ only in numbers go by the numbers.
    """
    groups: dict[str | None, list[int]] = defaultdict(list)
    for at, each in enumerate(batches):
        pattern = each.name if _UNNAMED.fullmatch(each.name) else re.sub(r"\d+", "0", each.name)
        groups[None if each.time else pattern].append(at)
    found = list(batches)
    for places in groups.values():
        group = sorted((batches[at] for at in places), key=lambda b: natural_key(b.time or b.name))
        for at, each in zip(places, group, strict=True):
            found[at] = each
    return tuple(found)
