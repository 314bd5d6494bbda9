"""How long an upload is kept, and the button that forgets it."""

import streamlit as st

from transcal_ui import show
from transcal_ui.panels.upload import drop_files
from transcal_ui.uploads import keep_minutes
from transcal_ui.workspace import Workspace


def keeping(space: Workspace) -> None:
    def forget(key: str) -> None:
        drop_files()
        space.close(key)

    show.caption(
        "This page's address opens this upload, with a copy of your labels and settings, for "
        f"anyone you give it to. It stays in memory only, until {keep_minutes():g} minutes after "
        "its last tab is closed."
    )
    show.link("pages/8_Over_time.py", "Keep it as a project", "save", space.link)
    with st.popover("Forget this data set", icon=":material/delete:", key=f"forget-{space.active}"):
        st.markdown("Its rows, labels and settings go for everyone who has its link, for good.")
        st.button("Yes, forget it", type="primary", on_click=forget, args=[space.active])
