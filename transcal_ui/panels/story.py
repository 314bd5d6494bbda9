"""The talk: one scene that fills the window, and the way to the others."""

from contextlib import suppress
from pathlib import Path

import streamlit as st
from streamlit.errors import StreamlitPageNotFoundError

from transcal_core.views.talk import drawings
from transcal_core.views.talk.scenes import SCENES, Slide
from transcal_ui import settings

_STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
_SHOWINGS = "talk-showings"


def fill_the_window() -> None:
    st.html(f"<style>{_STYLE}{drawings.STYLE}</style>")


def drawing(slide: Slide) -> None:
    # Changed HTML is drawn afresh, which starts its motion again.
    showing = st.session_state.get(_SHOWINGS, 0)
    st.html(f'<div class="drawing" data-showing="{showing}"><div>{slide.drawing}</div></div>')


def _step(by: int) -> None:
    settings.put("scene", min(max(settings.get("scene") + by, 1), len(SCENES)))


def _replay() -> None:
    st.session_state[_SHOWINGS] = st.session_state.get(_SHOWINGS, 0) + 1


def controls(name: str, slide: Slide) -> None:
    current = settings.get("scene")
    with st.container(key="talk-controls", horizontal=True, vertical_alignment="center"):
        # A page that is run as a script of its own has no others to link to.
        with suppress(StreamlitPageNotFoundError):
            st.page_link("app.py", label="Leave the talk", icon=":material/close:")
        st.caption(f"{name} · {current} of {len(SCENES)}", width="stretch")
        with st.container(horizontal=True, width="content", vertical_alignment="center"):
            if slide.moves:
                st.button("Replay", icon=":material/replay:", type="tertiary", on_click=_replay)
        with st.container(key="talk-steps", horizontal=True, width="content"):
            for number in range(1, len(SCENES) + 1):
                st.button(
                    str(number),
                    key=f"scene-{number}",
                    type="primary" if number == current else "secondary",
                    on_click=settings.put,
                    args=["scene", number],
                )
        with st.container(horizontal=True, width="content"):
            for label, by, arrow in (("Back", -1, "Left"), ("Next", 1, "Right")):
                st.button(
                    label,
                    key=label.lower(),
                    type="primary" if by > 0 else "secondary",
                    shortcut=arrow,
                    disabled=not 1 <= current + by <= len(SCENES),
                    on_click=_step,
                    args=[by],
                )
