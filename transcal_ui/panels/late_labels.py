"""A file of ids and labels for the data set on show, and how its rows were chosen."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from transcal_core.base.errors import InputError
from transcal_core.data import TargetLabels
from transcal_core.io.datasets import is_label_file
from transcal_core.io.late_labels import read_label_files, with_late_labels
from transcal_core.io.options import ReadOptions
from transcal_core.io.readers.sources import Upload
from transcal_ui import show
from transcal_ui.view import View
from transcal_ui.workspace import Workspace

_CHOSEN = {
    False: "Some other way, or I do not know",
    True: "Drawn at random",
}


def take(space: Workspace, files: Sequence[Upload]) -> bool:
    """Join the files to the upload on show, if they are all files of ids and labels."""
    if space.active not in space.own or not all(map(is_label_file, files)):
        return False
    data, options = space[space.active].data, ReadOptions()
    try:
        joined = with_late_labels(data, read_label_files(files, options), options)
    except InputError as error:
        space.messages.append(f"The labels were not added. {show.worded(error)}")
        return True
    added = len(TargetLabels.of(joined)) - len(TargetLabels.of(data))
    space.amend(replace(joined, labels_are_random=data.labels_are_random and not added))
    # The answer was about the earlier labels, so it is asked again.
    space.change(random=space.settings.random and not added)
    space.messages.append(f"Joined {added:,} new labels to the target rows of {data.name}.")
    return True


def ask_how_chosen(view: View) -> None:
    """Ask how the rows were chosen, if only some have a label."""
    labels = TargetLabels.of(view.dataset.data)
    if labels and not labels.complete and not view.dataset.data.labels_are_random:
        st.radio(
            f"{len(labels):,} of {labels.target_rows:,} target rows have a label. How were those "
            "rows chosen?",
            list(_CHOSEN),
            format_func=_CHOSEN.__getitem__,
            captions=[
                "They count as they are, and the other rows are estimated.",
                "They stand for the other rows, and can certify an error rate.",
            ],
            horizontal=True,
            **view.bind("random"),
        )
