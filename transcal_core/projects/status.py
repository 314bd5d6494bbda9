"""What in a project needs attention now."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from transcal_core.base.errors import InputError
from transcal_core.data.user_array import quoted
from transcal_core.projects.records import Batch, Settings, StuckFeed

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Status:
    latest: Batch | None
    """The current model's latest batch."""
    alerts: tuple[Batch, ...]
    """The batches whose alerts are open, the latest first."""
    stuck_feed: StuckFeed | None
    age: timedelta | None
    """The time since rows last came, or None if none ever did."""
    overdue: bool

    @property
    def alert(self) -> bool:
        return bool(self.alerts or self.stuck_feed or self.overdue)


def status_of(
    batches: Sequence[Batch], settings: Settings, max_age: str | timedelta | None = None
) -> Status:
    """An alert is open on the latest batch. One with labels stays open until later ones measure."""
    current = [each for each in reversed(batches) if each.model == settings.model().name]
    with_labels = [each for each in current if each.measured or (each.labelled and each.alert)]
    alerts = {each.name: each for each in (*current[:1], *with_labels[:1]) if each.alert}
    last = max((each.added for each in batches), default=None)
    age = None if last is None else datetime.now(UTC) - datetime.fromisoformat(last)
    limit = None if max_age is None else _duration(max_age)
    overdue = limit is not None and (age is None or age > limit)
    latest = next(iter(current), None)
    return Status(latest, tuple(alerts.values()), settings.stuck_feed, age, overdue)


def _duration(value: str | timedelta) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if not (found := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", str(value).strip().lower())):
        raise InputError(
            f"{quoted(value)} is no length of time. Give a number and s, m, h, d or w, such as 2d."
        )
    return timedelta(seconds=float(found[1]) * _SECONDS[found[2]])
