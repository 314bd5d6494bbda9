"""One tab's view of its visitor's data sets and work."""

import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from transcal_core.analysis.analysis import Analysis
from transcal_core.base.errors import InputError
from transcal_core.data import ShiftData
from transcal_core.demos import DEFAULT_DEMO, DEMOS, load_demo
from transcal_ui.dataset import Dataset
from transcal_ui.server import STARTING_DATA, STARTING_PROJECTS
from transcal_ui.settings import Settings
from transcal_ui.uploads import UPLOADS, keep_minutes, start_sweeping
from transcal_ui.visitors import VISITORS, Visitor
from transcal_ui.work import Work

if TYPE_CHECKING:
    from transcal_core.projects.project import Project
    from transcal_core.projects.records import Batch

MOST_UPLOADS = 12
# A batch is decided as its project says, so that every page shows the same figures.
_OF_THE_PROJECT = ("positive_class", "decision_threshold")


class Workspace:
    """Which data set the tab shows is its own. Uploads, settings and labels are the visitor's."""

    def __init__(self, visitor: Visitor, url: Mapping[str, str]) -> None:
        self.visitor, self._demos = visitor, dict[str, Dataset]()
        self.messages: list[str] = []
        linked, demo = url.get("data"), url.get("demo")
        visitor.keys += [k for k in UPLOADS.hold(linked or "", _session()) if k not in visitor.keys]
        self.expired = linked is not None and linked not in self.own
        """Whether the data that was to be shown is gone."""
        latest = next(reversed(self.own), None)
        if latest is None:
            starting = [Dataset.of_batch(each, each.latest) for each in STARTING_PROJECTS]
            if starting := [*map(Dataset, STARTING_DATA), *starting]:
                self._put(starting)
        self.active = demo if demo in DEMOS else latest or next(iter(self.own), DEFAULT_DEMO)
        if linked in self.own:
            self.active = linked
        if not self.expired:
            fixed = _OF_THE_PROJECT if self[self.active].project else ()
            url = {name: url[name] for name in url if name not in fixed}
            self.work().settings = self.work().settings.with_url(url)

    @property
    def own(self) -> dict[str, Dataset]:
        """The visitor's own data sets, oldest first."""
        return {key: found for key in self.visitor.keys if (found := UPLOADS.get(key)) is not None}

    @property
    def link(self) -> dict[str, str]:
        """The URL parameter that names the data set on show."""
        return {"demo" if self.active in DEMOS else "data": self.active}

    @property
    def keys(self) -> list[str]:
        return [*self.own, *DEMOS]

    @property
    def listed(self) -> list[str]:
        """The keys without the demos' variants, unless one of those is shown."""
        demos = [key for key, demo in DEMOS.items() if demo.listed or key == self.active]
        return [*self.own, *demos]

    def title(self, key: str) -> str:
        return f"{DEMOS[key].title} (demo)" if key in DEMOS else self[key].data.name

    def __getitem__(self, key: str) -> Dataset:
        if key in DEMOS:
            if key not in self._demos:
                self._demos[key] = Dataset(load_demo(key), demo=key)
            return self._demos[key]
        if (dataset := UPLOADS.get(key)) is None:
            raise InputError(gone())
        return dataset

    def work(self, key: str | None = None) -> Work:
        """Return the visitor's work on a data set, by default the one on show."""
        key, works = key or self.active, self.visitor.works
        if key not in works:
            works[key] = Work() if key in DEMOS else replace(self[key].work)
        return works[key]

    @property
    def settings(self) -> Settings:
        """The settings in force for the data set on show."""
        return self[self.active].in_force(self.work())

    def change(self, key: str | None = None, **changes: Any) -> None:
        """Change a data set's settings. A threshold keeps flagging the rows that it flagged."""
        if (key := key or self.active) not in self.keys:
            return
        if self[key].project is not None and changes.keys() & _OF_THE_PROJECT:
            changes = {name: changes[name] for name in changes if name not in _OF_THE_PROJECT}
            self.messages.append(
                "The threshold and the positive class are the project's. Change the threshold on "
                "the Over time page."
            )
        work = self.work(key)
        new = replace(work.settings, **changes)
        work.settings = self[key].keeping_decisions(work, new)
        if (threshold := work.settings.decision_threshold) != new.decision_threshold:
            self.messages.append(
                f"The decision threshold is now {threshold:.10g}, to keep the same decisions."
            )

    def analysis(self, key: str | None = None) -> Analysis:
        """Return the analysis of a data set under its own settings, viewed as the one on show."""
        work = self.work(key)
        viewed = replace(work, settings=work.settings.viewed_as(self.work().settings))
        return self[key or self.active].analysis(viewed)

    def later(self, make: Callable[[Dataset, Analysis], Any]) -> Callable[[], Any]:
        """Defer a download. It holds no data, so it fails once the data set has been forgotten."""
        key, work = self.active, replace(self.work())
        return lambda: make(self[key], self[key].analysis(work))

    def activate(self, key: str) -> None:
        if key != self.active and self.active in self.keys:
            work = self.work(key)
            work.settings = work.settings.viewed_as(self.work().settings)
        self.active, self.expired = key, False

    def refresh(self) -> None:
        """Keep this visitor's uploads alive, and notice one that was forgotten elsewhere."""
        visitor = self.visitor
        visitor.sessions.add(_session())
        visitor.keys = [key for key in visitor.keys if UPLOADS.hold(key, _session())]
        for key in visitor.works.keys() - set(self.keys):
            visitor.works.pop(key, None)
        if self.active not in self.keys:
            self.active, self.expired = next(reversed(visitor.keys), DEFAULT_DEMO), True

    def add(self, sets: list[ShiftData], replacing: Sequence[str] = ()) -> list[str]:
        """Keep new data sets and show the first, closing the oldest ones beyond the limits.

        `replacing` names an earlier reading of the same files, whose labels and link are kept.
        """
        if len(sets) > MOST_UPLOADS:
            raise InputError(
                f"These are {len(sets)} data sets, and the dashboard holds {MOST_UPLOADS} at once. "
                "Upload fewer, or run transcal compare on them."
            )
        before = self.own
        old = {key: before.pop(key) for key in replacing if key in before}
        names = {each.data.name for each in before.values()}
        datasets = [Dataset(_named_apart(data, names)) for data in sets]
        if len(old) == len(datasets):
            keys = list(old)
            for key, dataset in zip(keys, datasets, strict=True):
                self._replace(key, dataset)
        else:
            keys = self._put(datasets, may_close=[*old, *before])
            for key in old:
                UPLOADS.forget(key)
        for key in list(self.own)[:-MOST_UPLOADS]:
            # A data set that came by another visitor's link only leaves this visitor's list.
            if self._is_uploader(key):
                UPLOADS.forget(key)
            self.visitor.keys.remove(key)
        for key in before.keys() - self.own.keys():
            self.messages.append(f"Closed {before[key].data.name} to make room.")
        self.activate(keys[0])
        del before, old
        gc.collect()
        return keys

    def amend(self, data: ShiftData) -> None:
        """Put a changed copy in the place of the data on show, keeping the work on it."""
        shown = self[self.active]
        self._replace(self.active, Dataset(data, project=shown.project, batch=shown.batch))

    def show_batch(self, project: "Project", batch: "Batch | None") -> None:
        """Show a project's batch, behind the project's link if it is open."""
        dataset, shown = Dataset.of_batch(project, batch), self[self.active]
        same = batch and shown.batch and batch.rows_file == shown.batch.rows_file
        # A batch with labels of the visitor's stays open beside the next one.
        if shown.project is project and (same or not self.work().steps):
            threshold = dataset.work.settings.decision_threshold
            self._replace(self.active, dataset)
            if (work := self.work()).settings.decision_threshold != threshold:
                # Some methods compare the threshold with the calibrated probability.
                changes = {"method": Settings.method, "decision_threshold": threshold}
                work.settings = replace(work.settings, **changes)  # type: ignore[arg-type]
        else:
            self.activate(self._put([dataset])[0])

    def show_period(self, timeline: "Project", batch: "Batch") -> None:
        """Show one period of a data set as a data set of its own, which is no project."""
        dataset = Dataset.of_batch(timeline, batch)
        dataset.project = dataset.batch = None
        self.activate(self._put([dataset])[0])

    def close(self, key: str) -> None:
        """Forget a data set, for everyone who has its link."""
        if key in self.own:
            self.messages.append(f"Forgot {self.title(key)}. Its link no longer opens it.")
        UPLOADS.forget(key)
        if key == self.active:
            self.activate(next(reversed(self.own), DEFAULT_DEMO))
        gc.collect()

    def _put(self, datasets: Sequence[Dataset], may_close: Sequence[str] = ()) -> list[str]:
        keys = UPLOADS.put(datasets, _session(), may_close)
        self.visitor.keys += keys
        self.visitor.works |= {key: each.work for key, each in zip(keys, datasets, strict=True)}
        return keys

    def _is_uploader(self, key: str) -> bool:
        return key in self.own and self.work(key) is self[key].work

    def _replace(self, key: str, dataset: Dataset) -> None:
        """Keep the work and, for the uploader, the link. Anyone else gets a copy of their own."""
        dataset.work = self.work(key)
        if dataset.work.steps and not dataset.work.answers(dataset.data):
            self.messages.append(
                "Your labels are set aside, because the target rows or classes differ now."
            )
        if self._is_uploader(key):
            UPLOADS.replace(key, dataset)
        else:
            self.visitor.keys = [each for each in self.visitor.keys if each != key]
            self.active = self._put([dataset])[0]


def gone() -> str:
    return (
        "The data behind this link has expired or was forgotten. An upload is kept in memory for "
        f"{keep_minutes():g} minutes after its last tab is closed, and not past a restart. Upload "
        "it again on the Data page."
    )


def _named_apart(data: ShiftData, taken: set[str]) -> ShiftData:
    if data.name in taken:
        names = (f"{data.name} ({number})" for number in count(2))
        data = replace(data, name=next(name for name in names if name not in taken))
    taken.add(data.name)
    return data


def _session() -> str:
    context = get_script_run_ctx()
    return "" if context is None else context.session_id


def cookie_name() -> str:
    """Cookies ignore the port, so the name keeps two dashboards on one machine apart."""
    return f"transcal-{st.get_option('server.port')}"


def current() -> Workspace:
    start_sweeping()
    if "workspace" not in st.session_state:
        visitor = VISITORS.arrive(st.context.cookies.get(cookie_name()), _session())
        st.session_state["workspace"] = Workspace(visitor, st.query_params.to_dict())
    workspace: Workspace = st.session_state["workspace"]
    workspace.refresh()
    return workspace
