"""Label a random sample of target rows, on the page or by sheet. All labels join one set."""

import base64
import uuid
from dataclasses import replace

import numpy as np
import streamlit as st

from transcal_core.base.errors import InputError
from transcal_core.data import UNKNOWN_LABEL, TargetLabels
from transcal_core.data.label_sample import SAMPLE_ROWS, draw_from_known
from transcal_core.data.labels import NONE_OF_THESE
from transcal_core.demos import demo_cases
from transcal_core.io.label_sheet import read_label_sheet, rows_to_offer, sample_to_label
from transcal_core.methods.table import title_of, traits_of
from transcal_core.views.cases import picture_url
from transcal_core.views.figures.style import NEUTRAL
from transcal_core.views.formatting import counted
from transcal_core.views.labelling import row_to_label
from transcal_ui import show
from transcal_ui.dataset import Dataset
from transcal_ui.view import View
from transcal_ui.workspace import Workspace

# More classes than this are chosen from a list that can be searched.
_MOST_BUTTONS = 20
_OPEN, _SHEETS = "labelling", "sheets-taken"


def link(primary: bool) -> None:
    """Draw a button that opens the labelling panel and goes to it."""
    if st.button("Label rows", type="primary" if primary else "secondary"):
        st.session_state[_OPEN] = True
        _run(f'setTimeout(() => document.querySelector(".st-key-{_OPEN}")?.scrollIntoView(), 400);')


def draw(view: View) -> None:
    if not (panel := show.details("A few labels settle it", _OPEN)).open:
        return
    data, work = view.dataset.data, view.workspace.work()
    wanted = min(len(data.target_logits), view.analysis.rows_to_label or SAMPLE_ROWS)
    with panel:
        here, by_sheet = show.grid("pair", "labelling", 2)
        with here:
            st.markdown("**On this page**")
            _one_by_one(view, wanted)
        with by_sheet:
            st.markdown("**By sheet**")
            _by_sheet(view, max(wanted, len(work.labels(data))))
        _in_use(view)


def _in_use(view: View) -> None:
    if (sample := view.analysis.sample) is None:
        show.caption(
            "Label a random sample of target rows. Each label counts at once: the interval "
            "narrows, and from 30 on Decide can promise an error rate."
        )
        return
    method, labels = view.settings.method, counted(len(sample), "target label")
    if traits_of(method).takes_sample:
        st.success(f"The method “{title_of(method)}” is fitted with {labels}.")
    else:
        st.info(f"The estimates use {labels}, but the method “{title_of(method)}” does not.")
    show.notices(sample.notices)
    show.caption("The labels are in memory only. The downloaded sample holds them all.")


def _one_by_one(view: View, wanted: int) -> None:
    dataset, work = view.dataset, view.workspace.work()
    answers, labels = work.answers(dataset.data), len(work.labels(dataset.data))
    offered = rows_to_offer(dataset.data, len(answers) + 1).tolist()
    st.progress(min(labels / wanted, 1.0), f"{labels:,} of about {wanted:,} labelled")
    row = next((each for each in offered if each not in answers), None)
    if row is None:
        show.caption("Every row has been offered.")
    else:
        _show_case(dataset, row)
        _ask(view.workspace, row)
    last = len(work.steps[-1]) if answers else 0
    st.button(
        f"Undo the last {last:,} labels" if last > 1 else "Undo",
        key="undo",
        on_click=work.undo,
        disabled=not last,
        icon=":material/undo:",
    )


def _show_case(dataset: Dataset, row: int) -> None:
    cases = demo_cases(dataset.demo) if dataset.demo else None
    case = cases[1][row] if cases is not None and row < len(cases[1]) else None
    if isinstance(case, np.ndarray):
        show.pictures([(picture_url(case, NEUTRAL), "", False)])
    elif case is not None:
        st.text(str(case))
    table = row_to_label(dataset.data, row)
    show.table(table if case is None else replace(table, note=""))


def _ask(space: Workspace, row: int) -> None:
    """Offer the classes. Each key holds the row, so a late second click cannot label the next."""
    shown = space.active
    names, key = space[shown].data.class_names, f"answer-{id(space[shown])}-{row}"

    def answer(label: int | None) -> None:
        if label is not None and shown in space.keys:
            space.work(shown).add(space[shown].data, {row: label})

    choices = {NONE_OF_THESE: "None of these", UNKNOWN_LABEL: "Skip"}
    if len(names) <= _MOST_BUTTONS:
        choices = dict(enumerate(names)) | choices
    else:
        st.selectbox(
            "True class",
            range(len(names)),
            index=None,
            format_func=names.__getitem__,
            key=key,
            on_change=lambda: answer(st.session_state[key]),
        )
    with st.container(horizontal=True, gap="xsmall"):
        for label, name in choices.items():
            st.button(show.plain(name), f"{key}-{label}", on_click=answer, args=(label,))


def _by_sheet(view: View, wanted: int) -> None:
    data, work, key = view.dataset.data, view.workspace.work(), id(view.dataset)
    # A form sends what is typed along with the click, which a download button would not wait for.
    with st.form(f"sample-{key}", border=False, enter_to_submit=False):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        asked = row.number_input("Rows to label", 1, value=wanted, step=10, width=160)
        download = row.form_submit_button("Download the sample", icon=":material/download:")
        own = view.analysis.has_labels and row.form_submit_button(
            "Fit with that many of the data's own labels"
        )
    taken = st.session_state.get(_SHEETS, 0)
    sheet = st.file_uploader(
        "The sample, with its labels filled in", key=f"sheet-{key}-{taken}", max_upload_size=50
    )
    try:
        if download:
            _download(sample_to_label(data, asked, answers=work.labels(data)))
        if own:
            _add(view, draw_from_known(view.analysis.data, asked))
        if sheet:
            sample = read_label_sheet(data, sheet.getvalue(), sheet.name)
            st.session_state[_SHEETS] = taken + 1
            _add(view, sample)
    except InputError as error:
        show.error(error)


def _add(view: View, sample: TargetLabels) -> None:
    """Add the labels that are new or different, as one step."""
    data, work, messages = view.dataset.data, view.workspace.work(), view.workspace.messages
    known = work.labels(data)
    changes = {row: label for row, label in sample.by_row().items() if known.get(row) != label}
    if changes:
        work.add(data, changes)
    corrected = len(changes.keys() & known.keys())
    messages.append(
        f"Added {counted(len(changes) - corrected, 'label')}"
        + (f", and changed {corrected:,} that you had given." if corrected else ".")
    )
    messages += [str(each) for each in sample.notices]
    st.rerun()


def _download(content: bytes) -> None:
    """Have the browser save the sheet."""
    encoded = base64.b64encode(content).decode()
    _run(
        f"""Object.assign(document.createElement("a"), {{
            href: URL.createObjectURL(new Blob(
                [Uint8Array.from(atob("{encoded}"), c => c.charCodeAt())],
                {{type: "text/csv"}},
            )),
            download: "rows-to-label.csv",
        }}).click();"""
    )


def _run(script: str) -> None:
    """Run a script in the browser. The comment differs each time, so that it runs again."""
    st.html(f"<script>/* {uuid.uuid4()} */{script}</script>", unsafe_allow_javascript=True)
