"""What in a project needs attention now: for the page, the terminal and a chat."""

import re
from datetime import timedelta

from transcal_core.data.user_array import printable
from transcal_core.projects.records import Settings
from transcal_core.projects.status import Status
from transcal_core.views import history
from transcal_core.views.formatting import counted

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
# An underscore inside a word is already literal.
_MARKUP = re.compile(r"[\\`*\[\]<>#|~$&!]|(?<![^\W_])_|_(?![^\W_])")
# A chat finds mentions, links and emoji even after escapes; a word joiner parts them.
_JOINS = re.compile(r":(?=[^\s\d])|@|www(?=\.)", re.IGNORECASE)


def headline(status: Status, settings: Settings) -> str:
    latest = status.latest
    if status.stuck_feed:
        return f"The feed may be stuck: {status.stuck_feed.name} only repeats earlier rows."
    if status.overdue:
        return _overdue(status)
    if latest is None:
        waiting = f"The model {settings.model().name} has no batches yet."
        return history.NO_BATCHES if status.age is None else waiting
    if not status.alerts:
        return f"Nothing needs attention: the latest batch, {latest.name}, has no alert."
    first = status.alerts[0]
    which = "The latest batch" if first is latest else "The latest batch with labels"
    return f"{which}, {first.name}, has an alert: {', '.join(history.causes(first))}."


def lines(status: Status, settings: Settings) -> list[str]:
    """Return a line for each open alert, then one for the latest batch if it has none."""
    found = [history.stuck_line(status.stuck_feed)] if status.stuck_feed else []
    if status.stuck_feed and status.overdue:
        found.append(_overdue(status))
    calm = [status.latest] if status.latest and not status.latest.alert else []
    return found + [history.batch_line(each, settings) for each in (*status.alerts, *calm)]


def as_markdown(status: Status, settings: Settings) -> str:
    def plain(text: str) -> str:
        return _JOINS.sub(
            "\\g<0>\u2060", _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
        )

    first = f"**{plain(settings.name)}**: {plain(headline(status, settings))}"
    return "\n".join([first, *(f"- {plain(line)}" for line in lines(status, settings))])


def _overdue(status: Status) -> str:
    if status.age is None:
        return "No batch has come yet."
    return f"No batch has come for {_length(status.age)}."


def _length(age: timedelta) -> str:
    seconds = int(age.total_seconds())
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), _UNITS[-1])
    return counted(seconds // size, unit)
