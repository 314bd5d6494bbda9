"""Present: the loaded data's story in five screens."""

import streamlit as st

from transcal_ui import settings, show
from transcal_ui.frame import page
from transcal_ui.panels.story import SCENES

with page("Present", heading=False) as view:
    number = settings.get("scene")
    title, draw = SCENES[number - 1]
    show.caption(f"{view.dataset.data.name} · {number} of {len(SCENES)}")
    st.title(title, anchor=False)
    with st.container(key="scene"):
        draw(view)
    with st.container(horizontal=True):
        for label, step, arrow in (("Back", -1, "Left"), ("Next", 1, "Right")):
            st.button(
                label,
                key=label.lower(),
                type="primary" if step > 0 else "secondary",
                shortcut=arrow,
                disabled=not 1 <= number + step <= len(SCENES),
                on_click=settings.put,
                args=["scene", number + step],
            )
