"""What a section is made of. The dashboard, the report and the terminal each render these.

All text is plain text, never markup.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import plotly.graph_objects as go

from transcal_core.base.errors import Option
from transcal_core.base.notices import Notice
from transcal_core.views.text_table import TextTable


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["lead", "body", "caption"] = "body"
    """A lead is the answer that a page opens with."""


@dataclass(frozen=True)
class Heading:
    text: str
    term: str | None = None
    """An entry of the glossary to explain beside it."""


@dataclass(frozen=True)
class Card:
    """A figure ready to show. `note` says whether it is measured or estimated."""

    label: str
    value: str
    note: str
    help: str


@dataclass(frozen=True)
class Cards:
    key: str
    cards: Sequence[Card]


@dataclass(frozen=True)
class Chart:
    key: str
    draw: Callable[[], go.Figure]
    """Called only where charts are shown."""


@dataclass(frozen=True)
class Points:
    """Terms, each with a sentence."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Callout:
    lines: Sequence[str]
    tone: Literal["info", "success", "warning"] = "info"
    options: Sequence[Option] = ()
    """Those that the lines name, for a front end to word in its own way."""


@dataclass(frozen=True)
class Notices:
    notices: Sequence[Notice]


@dataclass(frozen=True)
class Columns:
    """Groups of blocks that stand side by side where there is room."""

    key: str
    cells: Sequence[Sequence["Block"]]


@dataclass(frozen=True)
class Details:
    """Blocks that a page keeps folded, and computes only once they are opened."""

    title: str
    blocks: Callable[[], Sequence["Block"]]


Block: TypeAlias = (
    Text | Heading | Cards | Chart | TextTable | Points | Callout | Notices | Columns | Details
)


def lead(text: str) -> Text:
    return Text(text, "lead")


def caption(text: str) -> Text:
    return Text(text, "caption")
