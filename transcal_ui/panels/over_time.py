"""A project's batches: the answer, the charts and the table. A click opens a batch."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import streamlit as st
from streamlit.errors import StreamlitAPIException

from transcal_core.demos import DEMOS
from transcal_core.io.readers.sources import Upload
from transcal_core.projects.project import Project
from transcal_core.projects.records import Batch
from transcal_core.views import history
from transcal_core.views.sections import history as section
from transcal_ui import show
from transcal_ui.view import View

_DEMOS_WITH_TIMES = ("covid", "digits-sites")
_TABLE_ROWS, _ALERT_LINES = 25, 3


def examples(view: View) -> None:
    with st.container(horizontal=True):
        for key in _DEMOS_WITH_TIMES:
            label = show.plain(f"See it on the demo “{DEMOS[key].title}”")
            st.button(label, on_click=view.workspace.activate, args=[key])


def draw(view: View, project: Project) -> None:
    batches, fixed = project.batches, project.settings
    if view.dataset.project is not None:
        _follow(view, project, batches)
    if view.dataset.data.target_labels is not None and not view.settings.labels:
        batches = tuple(each.as_estimated() for each in batches)
    metric = view.settings.metric if view.settings.metric in fixed.source_metrics else fixed.metric
    show.blocks(section.answer(batches, fixed, metric))
    if not batches:
        return
    st.segmented_control(
        "Metric. Click a batch in the chart to open it on the other pages.",
        list(fixed.source_metrics),
        required=True,
        format_func=lambda name: show.plain(history.title_of(name)),
        **view.bind("metric", shown=metric),
    )
    clicked = show.blocks(section.over_time(batches, fixed, metric), clickable=["history-chart"])
    for point in clicked.values():
        if point["x"] in range(len(batches)):
            _open(view, project, batches[int(point["x"])])
    _table(view, project, batches, metric)


def _table(view: View, project: Project, batches: Sequence[Batch], metric: str) -> None:
    latest, fixed = batches[: -_TABLE_ROWS - 1 : -1], project.settings
    show.heading("Every batch" if len(latest) == len(batches) else f"The latest {len(latest)}")
    show.blocks(section.table(latest, fixed, metric))
    by_name = {each.name: each for each in reversed(batches)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Open a batch", list(by_name), None, width=320)
        table = partial(history.batch_table, batches, fixed, metric)
        show.download(
            "Every batch as CSV", view.workspace.later(lambda *_: table().to_csv()), "batches.csv"
        )
    if name is not None:
        _open(view, project, by_name[name])


def _open(view: View, project: Project, batch: Batch) -> None:
    if view.dataset.project is None:
        # A copy, so that what is added to it does not show in the data set's own history.
        project = Project.unpack(Upload(project.settings.name, project.pack()))
    view.workspace.show_batch(project, batch)
    # A page that is run as a script of its own has no other to go to.
    with suppress(StreamlitAPIException):
        st.switch_page("app.py")


def _follow(view: View, project: Project, batches: Sequence[Batch]) -> None:
    """Bring the open batch up to date with what a job has added to it."""
    shown = view.dataset.batch
    same = (each for each in reversed(batches) if shown is None or each.name == shown.name)
    if (now := next(same, shown)) != shown:
        view.workspace.show_batch(project, now)
        st.rerun()
