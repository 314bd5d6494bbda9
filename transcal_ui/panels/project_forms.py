"""What the forms that change a project share."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from transcal_core.base.errors import InputError
from transcal_core.base.notices import Notice
from transcal_core.io.readers.sources import Upload
from transcal_core.projects.project import Project
from transcal_ui import show
from transcal_ui.uploads import UPLOADS

Said = tuple[list[str], Sequence[Notice]]
_MOST_LINES = 8


def attempt(change: Callable[[], Said]) -> None:
    """Make a change and draw the page afresh, with empty boxes; or say why not."""
    try:
        st.session_state["project-said"] = change()
    except InputError as error:
        show.error(error)
        return
    st.session_state["project-changes"] = st.session_state.get("project-changes", 0) + 1
    st.rerun()


def show_outcome() -> None:
    lines, notices = st.session_state.pop("project-said", ([], ()))
    if lines:
        st.info("  \n".join(map(show.plain, lines[-_MOST_LINES:])))
    show.notices(notices)


def form_key(name: str) -> str:
    return f"project-{name}-{st.session_state.get('project-changes', 0)}"


def uploads(files: Sequence[Any] | None, project: Project) -> list[Upload]:
    if not files:
        raise InputError("Choose a file first, and wait until it has been sent.")
    if project.folder is None:
        UPLOADS.check_room(sum(file.size for file in files))
    return [Upload(file.name, file.getvalue()) for file in files]
