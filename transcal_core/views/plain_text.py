"""Blocks as text for a terminal. Charts are left out."""

import textwrap
from collections.abc import Iterable

from transcal_core.views import blocks
from transcal_core.views.blocks import Block
from transcal_core.views.text_table import TextTable

_WIDTH, _LABEL_WIDTH = 100, 24


def as_text(content: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_text, content)))


def _text(block: Block) -> str:
    match block:
        case blocks.Text(text):
            return textwrap.fill(text, _WIDTH)
        case blocks.Cards(_, cards):
            return _labelled((each.label, f"{each.value:<9} {each.note}") for each in cards)
        case TextTable():
            return block.to_text()
        case blocks.Points(pairs):
            return _labelled(pairs)
        case blocks.Callout(lines):
            return "\n".join(textwrap.fill(line, _WIDTH) for line in lines)
        case blocks.Notices(notices):
            return _labelled((each.level.title(), f"{each} [{each.code}]") for each in notices)
        case blocks.Columns(_, cells):
            return as_text(each for cell in cells for each in cell)
        case blocks.Details(_, inner):
            return as_text(inner())
    return ""


def _labelled(pairs: Iterable[tuple[str, str]]) -> str:
    return "\n".join(
        textwrap.fill(
            text,
            _WIDTH,
            initial_indent=f"{label:<{_LABEL_WIDTH}}",
            subsequent_indent=" " * _LABEL_WIDTH,
        )
        for label, text in pairs
    )
