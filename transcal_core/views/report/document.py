"""Blocks as HTML, by the macros of `document.html`. Text is escaped, and charts travel as JSON."""

from collections.abc import Callable, Iterable

from jinja2 import Environment, PackageLoader
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from transcal_core.views import blocks
from transcal_core.views.blocks import Block
from transcal_core.views.figures import explorer
from transcal_core.views.text_table import TextTable

_environment = Environment(
    loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_environment.globals.update(explorer=explorer, get_plotlyjs=get_plotlyjs)
_environment.policies.update({"json.dumps_function": to_json_plotly, "json.dumps_kwargs": {}})
_macros: dict[str, Callable[..., str]] = vars(_environment.get_template("document.html").module)

cell, page, slider, tag = (_macros[name] for name in ("cell", "page", "slider", "tag"))
_CLASSES = {"lead": "lead", "body": "", "caption": "note"}


def section(title: str, content: Iterable[Block], *more: str) -> str:
    """Return a titled section. `more` is HTML from this module's other macros."""
    return _macros["section"](title, *as_html(content), *more)


def as_html(content: Iterable[Block]) -> list[str]:
    return [_html(block) for block in content]


def _html(block: Block) -> str:
    box = _macros["box"]
    match block:
        case blocks.Text(text, style):
            return tag("p", text, _CLASSES[style]) if text else ""
        case blocks.Heading(text):
            return tag("h3", text)
        case blocks.Cards(_, cards):
            return _macros["cards"](cards)
        case blocks.Chart(_, draw):
            return _macros["chart"](draw())
        case TextTable():
            return _macros["table"](block)
        case blocks.Points(pairs):
            return _macros["definitions"](pairs)
        case blocks.Callout(lines, tone):
            return box("", *(tag("p", line, f"advice {tone}") for line in lines))
        case blocks.Notices(notices):
            return _macros["bullets"](dict.fromkeys(map(str, notices)))
        case blocks.Columns(_, cells):
            return box("pair", *(box("cell", *as_html(cell)) for cell in cells))
        case blocks.Details(title, inner):
            return box("", tag("h3", title), *as_html(inner()))
