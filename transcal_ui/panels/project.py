"""Saving, downloading and opening a project, and adding to it. No path is ever asked for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from transcal_core.base.errors import InputError
from transcal_core.base.notices import Notice, merge_notices
from transcal_core.io.readers.sources import Upload
from transcal_core.projects.from_data import as_project
from transcal_core.projects.project import Project
from transcal_core.projects.records import DEFAULT_TOLERANCE
from transcal_core.views import history
from transcal_ui import show
from transcal_ui.shelf import SHELF, keep_minutes
from transcal_ui.view import View
from transcal_ui.workspace import Workspace

Said = tuple[list[str], Sequence[Notice]]
_PERIODS = ("day", "week", "month")
_MOST_LINES = 8


def draw(view: View) -> None:
    space, project = view.workspace, view.dataset.project
    show.heading("Keep it as a project" if project is None else "This project")
    if project is None:
        _save(view)
    else:
        _download(space, project)
        for cell, form in zip(show.grid("pair", "add", 2), (_add_batch, _add_labels), strict=True):
            with cell:
                form(space, project)
    lines, notices = st.session_state.pop("project-said", ([], ()))
    if lines:
        st.info("  \n".join(map(show.plain, lines[-_MOST_LINES:])))
    show.notices(notices)
    if (file := st.file_uploader("Open a project (.zip)", key=_key("open"))) is not None:
        _attempt(lambda: open_project(space, Upload(file.name, file.getvalue())))


def open_project(space: Workspace, upload: Upload) -> Said:
    project = Project.unpack(upload)
    space.show_batch(project, project.latest)
    return [f"Opened the project {project.settings.name}."], ()


def _save(view: View) -> None:
    show.caption(
        "A project holds these validation rows as its reference, and every batch, label and "
        "result that follows. Save one, add to it here, and download it to keep it."
    )
    # A project gets every label, also those that are switched off just now.
    work = view.workspace.work()
    analysis = view.dataset.analysis(
        replace(work, settings=replace(work.settings, labels=True, sample=True))
    )
    with st.form("save", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        metric = st.selectbox(
            "Alert on", list(analysis.source_metrics), format_func=history.title_of, width=180
        )
        points = st.number_input(
            "Tolerance, in points", 0.0, 99.0, 100 * DEFAULT_TOLERANCE, 1.0, "%g", width=180
        )
        saved = st.form_submit_button("Save as a project", type="primary")

    def save() -> Said:
        project = as_project(analysis, metric=metric, tolerance=points / 100)
        view.workspace.show_batch(project, project.latest)
        return ["Saved as a project, in memory. Download it to keep it."], ()

    if saved:
        _attempt(save)


def _download(space: Workspace, project: Project) -> None:
    if project.folder is None:
        show.caption(
            f"It is in memory only, until {keep_minutes():g} minutes after its last tab is closed. "
            "Download it to keep it: open the zip here, or unpack it for the project commands."
        )
    else:
        show.caption("What you add here is saved in the folder that the dashboard was started on.")
    name = re.sub(r"[^\w.-]+", "-", project.settings.name).strip("-.") or "project"
    show.download(
        "Download the project",
        space.later(lambda dataset, _: dataset.project and dataset.project.pack()),
        f"{name}.zip",
        "application/zip",
        type="primary" if project.folder is None else "secondary",
    )


def _add_batch(space: Workspace, project: Project) -> None:
    with st.form(_key("batch")):
        files = st.file_uploader("A batch of scores, or a log", accept_multiple_files=True)
        name = st.text_input("Name", placeholder="The file's name")
        with st.container(horizontal=True):
            by = st.text_input("Or cut it by this date column", placeholder="date")
            period = st.selectbox("Into one batch a", _PERIODS, 1, width=130)
        submitted = st.form_submit_button("Add the batch")

    def add() -> Said:
        options: dict[str, Any] = {"name": name.strip() or None, "by": by.strip() or None}
        added = project.add(*_uploads(files, project), period=period, **options)
        space.show_batch(project, added[-1].batch)
        lines = [history.added_line(each, project.settings) for each in added]
        return lines, merge_notices(*(each.notices for each in added))

    if submitted:
        _attempt(add)


def _add_labels(space: Workspace, project: Project) -> None:
    with st.form(_key("labels")):
        files = st.file_uploader("Labels: an id and a label a row", accept_multiple_files=True)
        names = [each.name for each in reversed(project.batches)]
        batch = st.selectbox("For the batch", names, None, placeholder="Whichever has the id")
        random = st.checkbox("These rows were drawn at random", help=history.PARTIAL_LABELS)
        overwrite = st.checkbox("Correct known labels that differ")
        submitted = st.form_submit_button("Add the labels")

    def add() -> Said:
        before = project.batches
        report = project.add_labels(
            *_uploads(files, project), batch=batch, random=random, overwrite=overwrite
        )
        return history.label_lines(
            report, before, project.batches, project.settings
        ), report.notices

    if submitted:
        _attempt(add)


def _uploads(files: Sequence[Any] | None, project: Project) -> list[Upload]:
    if not files:
        raise InputError("Choose a file first, and wait until it has been sent.")
    if project.folder is None:
        SHELF.check_room(sum(file.size for file in files))
    return [Upload(file.name, file.getvalue()) for file in files]


def _key(name: str) -> str:
    return f"project-{name}-{st.session_state.get('project-changes', 0)}"


def _attempt(change: Callable[[], Said]) -> None:
    """Make a change and draw the page afresh, with empty boxes; or say why not."""
    try:
        st.session_state["project-said"] = change()
    except InputError as error:
        show.error(error)
        return
    st.session_state["project-changes"] = st.session_state.get("project-changes", 0) + 1
    st.rerun()
