"""Label a random sample of target rows, on the page or by sheet, and fit with it."""

import base64
import uuid

import numpy as np
import streamlit as st

from transcal_core.base.errors import InputError
from transcal_core.data import UNKNOWN_LABEL, TargetLabels
from transcal_core.data.label_sample import SAMPLE_ROWS, draw_from_known, from_answers
from transcal_core.data.labels import NONE_OF_THESE
from transcal_core.demos import demo_cases
from transcal_core.io.label_sheet import read_label_sheet, rows_to_offer, sample_to_label
from transcal_core.methods.table import title_of, traits_of
from transcal_core.views.cases import picture_url
from transcal_core.views.figures.style import NEUTRAL
from transcal_core.views.formatting import counted
from transcal_core.views.labelling import row_to_label
from transcal_ui import settings, show
from transcal_ui.dataset import Dataset
from transcal_ui.frame import View

# More classes than this are chosen from a list that can be searched.
_MOST_BUTTONS = 20


def draw(view: View) -> None:
    dataset = view.dataset
    if dataset.sample is not None:
        _in_use(dataset, dataset.sample)
        return
    st.markdown(
        "Label a random sample of target rows. The recommended method combines it with its own "
        "estimate, the interval narrows, and Decide can promise an error rate."
    )
    wanted = min(len(dataset.data.target_logits), view.analysis.rows_to_label or SAMPLE_ROWS)
    here, by_sheet = show.grid("pair", "labelling", 2)
    with here:
        st.markdown("**On this page**")
        _one_by_one(dataset, wanted)
    with by_sheet:
        st.markdown("**By sheet**")
        _by_sheet(dataset, wanted, view.analysis.has_labels)


def _in_use(dataset: Dataset, sample: TargetLabels) -> None:
    method = settings.get("method")
    labels = counted(len(sample.rows), "target label")
    if traits_of(method).takes_sample:
        st.success(
            f"The method “{title_of(method)}” is fitted with {labels}. Those rows are left out of "
            "what is measured on this page."
        )
    else:
        st.info(f"The estimates use {labels}, but the method “{title_of(method)}” does not.")
    show.notices(sample.notices)
    with st.container(horizontal=True):
        if method != "refit":
            st.button(
                "Also fit an offset for each class",
                on_click=settings.put,
                args=("method", "refit"),
                help=traits_of("refit").summary,
            )
        if dataset.answers and st.button("Label more rows"):
            _use(dataset, None)
        if st.button("Stop using these labels"):
            _use(dataset, None)


def _use(dataset: Dataset, sample: TargetLabels | None) -> None:
    dataset.sample = sample
    st.rerun()


def _labels_so_far(dataset: Dataset) -> dict[int, int]:
    return {row: label for row, label in dataset.answers.items() if label != UNKNOWN_LABEL}


@st.fragment
def _one_by_one(dataset: Dataset, wanted: int) -> None:
    answers, labels = dataset.answers, _labels_so_far(dataset)
    offered = rows_to_offer(dataset.data, len(answers) + 1).tolist()
    st.progress(min(len(labels) / wanted, 1.0), f"{len(labels):,} of about {wanted:,} labelled")
    row = next((each for each in offered if each not in answers), None)
    if row is None:
        show.caption("Every row has been offered.")
    else:
        _show_case(dataset, row)
        _ask(dataset, row)
    with st.container(horizontal=True):
        last = next(reversed(answers), None)
        st.button(
            "Undo",
            on_click=_forget,
            args=(answers, last),
            disabled=last is None,
            icon=":material/undo:",
        )
        fit = st.button(
            "Fit with my answers",
            type="primary" if len(labels) >= wanted else "secondary",
            disabled=not labels,
        )
    if fit and labels:
        _use(dataset, from_answers(dataset.data, labels))
    if labels:
        show.caption("These answers are not saved. The downloaded sample holds them.")


def _forget(answers: dict[int, int], row: int) -> None:
    answers.pop(row, None)


def _show_case(dataset: Dataset, row: int) -> None:
    cases = demo_cases(dataset.demo) if dataset.demo else None
    case = cases[1][row] if cases is not None and row < len(cases[1]) else None
    if isinstance(case, np.ndarray):
        show.pictures([(picture_url(case, NEUTRAL), "", False)])
    elif case is not None:
        st.text(str(case))
    show.table(row_to_label(dataset.data, row))


def _ask(dataset: Dataset, row: int) -> None:
    """Offer the classes. Each key holds the row, so a late second click cannot label the next."""
    names, answers, key = dataset.data.class_names, dataset.answers, f"answer-{id(dataset)}-{row}"

    def answer(label: int | None) -> None:
        if label is not None:
            answers[row] = label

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


@st.fragment
def _by_sheet(dataset: Dataset, wanted: int, has_labels: bool) -> None:
    data = dataset.data
    # A form sends what is typed along with the click, which a download button would not wait for.
    with st.form(f"sample-{id(dataset)}", border=False, enter_to_submit=False):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        asked = row.number_input("Rows to label", 1, value=wanted, step=10, width=160)
        download = row.form_submit_button("Download the sample", icon=":material/download:")
        own = has_labels and row.form_submit_button("Fit with that many of the data's own labels")
    sheet = st.file_uploader(
        "The sample, with its labels filled in", key=f"sheet-{id(dataset)}", max_upload_size=50
    )
    try:
        if download:
            _download(sample_to_label(data, asked, answers=_labels_so_far(dataset)))
        if own:
            _use(dataset, draw_from_known(data, asked))
        if sheet:
            sample = read_label_sheet(data, sheet.getvalue(), sheet.name)
            show.notices(sample.notices)
            if st.button(f"Fit with these {len(sample.rows):,} labels", type="primary"):
                _use(dataset, sample)
    except InputError as error:
        show.error(error)


def _download(content: bytes) -> None:
    """Have the browser save the sheet. The comment differs each time, so the script runs again."""
    encoded = base64.b64encode(content).decode()
    st.html(
        f"""<script>/* {uuid.uuid4()} */
        Object.assign(document.createElement("a"), {{
            href: URL.createObjectURL(new Blob(
                [Uint8Array.from(atob("{encoded}"), c => c.charCodeAt())],
                {{type: "text/csv"}},
            )),
            download: "rows-to-label.csv",
        }}).click();
        </script>""",
        unsafe_allow_javascript=True,
    )
