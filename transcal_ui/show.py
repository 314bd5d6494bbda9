"""The pieces that pages are made of. Text given to them is shown as text, never as Markdown."""

import re
from collections.abc import Iterable, Sequence
from html import escape

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from transcal_core.base.errors import InputError, reworded
from transcal_core.base.notices import Notice
from transcal_core.views.figures.style import CONFIG
from transcal_core.views.glossary import TERMS
from transcal_core.views.summary import Card
from transcal_core.views.text_table import TextTable
from transcal_ui.option_names import on_the_page

# An underscore inside a word is already literal.
_MARKUP = re.compile(r"[\\`*\[\]<>#|~$&!{}]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# Streamlit finds links, icons, emoji and arrows even after escapes; a word joiner parts them.
_JOINS = re.compile(r":(?=[^\s\d])|:(?=\d+:)|@|www(?=\.)|-(?=\\>)|\\[<>](?=[-=])", re.IGNORECASE)


def plain(text: str) -> str:
    """Return Markdown that renders as exactly this text, on one line."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return _JOINS.sub("\\g<0>\u2060", _LIST_NUMBER.sub(r"\1\\\2", escaped))


def lead(text: str) -> None:
    """The page's answer, in a plain sentence."""
    with st.container(key="lead"):
        st.markdown(plain(text))


def caption(text: str) -> None:
    if text:
        st.caption(plain(text))


def heading(text: str, term: str | None = None) -> None:
    st.subheader(plain(text), anchor=False, help=TERMS[term] if term else None)


def terms(*names: str) -> None:
    st.caption("  \n".join(f"**{name}:** {plain(TERMS[name])}" for name in names))


def grid(kind: str, key: str, cells: int) -> list[DeltaGenerator]:
    """Return cells that wrap on a narrow window. `kind` is a rule of `style.css`."""
    row = st.container(key=f"grid-{kind}-{key}")
    return [row.container() for _ in range(cells)]


def cards(figures: Sequence[Card], key: str) -> None:
    with st.container(key=f"grid-cards-{key}"):
        for each in figures:
            st.metric(
                each.label,
                plain(each.value),
                plain(each.note),
                delta_color="off",
                delta_arrow="off",
                help=plain(each.help),
                border=True,
            )


def points(pairs: Iterable[tuple[str, str]]) -> None:
    st.markdown("\n".join(f"- **{plain(name)}.** {plain(text)}" for name, text in pairs))


def chart(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=CONFIG)


def table(content: TextTable) -> None:
    st.html(f'<div class="text-table">{content.to_html()}</div>')
    caption(content.note)


def pictures(sources: Iterable[tuple[str, str, bool]]) -> None:
    """Draw small pictures, each a data URL with a caption and whether it shows a mistake."""
    figures = "".join(
        f'<figure class="{"wrong" if wrong else ""}"><img src="{escape(url)}" alt="">'
        f"<figcaption>{escape(text)}</figcaption></figure>"
        for url, text, wrong in sources
    )
    st.html(f'<div class="pictures">{figures}</div>')


def notices(found: Sequence[Notice]) -> None:
    """Draw one box for the warnings and one for the rest."""
    for level, box in (("warning", st.warning), ("info", st.info)):
        some = (notice for notice in found if notice.level == level)
        if texts := [plain(reworded(str(each), each.options, on_the_page)) for each in some]:
            box(texts[0] if len(texts) == 1 else "\n".join(f"- {text}" for text in texts))


def error(problem: InputError) -> None:
    st.error(
        plain(reworded(problem.message, problem.options, on_the_page)), icon=":material/error:"
    )
