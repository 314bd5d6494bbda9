"""Blocks as text for a terminal. Charts are left out."""

import textwrap
from collections.abc import Iterable

from transcal_core.views import blocks
from transcal_core.views.blocks import Block
from transcal_core.views.text_table import TEXT_WIDTH, TextTable


def as_text(content: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_text, content)))


def _text(block: Block) -> str:
    match block:
        case blocks.Text(text):
            return textwrap.fill(text, TEXT_WIDTH, break_on_hyphens=False)
        case blocks.Cards(_, cards):
            return _labelled(
                (each.label, f"{each.value:<7} {each.note}") for each in cards if each.value != "–"
            )
        case TextTable():
            return block.to_text()
        case blocks.Points(pairs):
            return _labelled(pairs)
        case blocks.Callout(lines):
            return "\n".join(_text(blocks.Text(line)) for line in lines)
        case blocks.Notices(notices):
            return _labelled((each.level.title(), f"{each} [{each.code}]") for each in notices)
        case blocks.Columns(_, cells):
            return as_text(each for cell in cells for each in cell)
        case blocks.Details(_, inner):
            return as_text(inner())
    return ""


def _labelled(pairs: Iterable[tuple[str, str]]) -> str:
    pairs = list(pairs)
    width = max((len(label) for label, _ in pairs), default=0) + 2
    return "\n".join(
        textwrap.fill(
            text,
            TEXT_WIDTH,
            break_on_hyphens=False,
            initial_indent=f"{label:<{width}}",
            subsequent_indent=" " * width,
        )
        for label, text in pairs
    )
