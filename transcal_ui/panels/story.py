"""The talk: one scene that fills the window, and the way to the others."""

from pathlib import Path

import streamlit as st

from transcal_core.views.talk import drawings
from transcal_core.views.talk.parts import Slide
from transcal_core.views.talk.scenes import SCENES
from transcal_ui import show
from transcal_ui.view import View
from transcal_ui.workspace import Workspace

_STYLE, _KEYS = (Path(__file__).with_suffix(each).read_text("utf-8") for each in (".css", ".js"))
_SHOWINGS = "talk-showings"


def fill_the_window() -> None:
    st.html(f"<style>{_STYLE}{drawings.STYLE}</style>")
    st.html(f"<script>{_KEYS}</script>", unsafe_allow_javascript=True)


def drawing(slide: Slide) -> None:
    # Changed HTML is drawn afresh, which starts its motion again.
    showing = st.session_state.get(_SHOWINGS, 0)
    st.html(f'<div class="drawing" data-showing="{showing}"><div>{slide.drawing}</div></div>')


def _step(space: Workspace, by: int) -> None:
    space.change(scene=min(max(space.settings.scene + by, 1), len(SCENES)))


def _replay() -> None:
    st.session_state[_SHOWINGS] = st.session_state.get(_SHOWINGS, 0) + 1


def controls(view: View, slide: Slide) -> None:
    space, current, name = view.workspace, view.settings.scene, show.plain(view.dataset.data.name)
    with st.container(key="talk-controls", horizontal=True, vertical_alignment="center"):
        show.link("app.py", "Leave the talk", "close", space.link)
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
                    on_click=space.change,
                    kwargs={"scene": number},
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
                    args=[space, by],
                )
