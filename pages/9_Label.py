"""Label: which rows to label for the goal, and what the labels have bought."""

import streamlit as st

from transcal_core.analysis.gain import mended
from transcal_core.views.sections import labels as section
from transcal_ui import show
from transcal_ui.frame import page
from transcal_ui.panels import labelling

with page("Label") as view:
    analysis = view.dataset.while_labelling(view.workspace.work())
    # The next row is drawn first, so that a person need not wait for the figures.
    figures = st.container()
    labelling.goal(view, analysis)
    here, beside = show.grid("pair", "labelling", 2)
    with here:
        labelling.one_by_one(view, analysis)
    with beside:
        labelling.by_sheet(view.workspace, view.workspace.active, analysis)
    with figures:
        show.blocks(section.answer(analysis, view.settings.automation_rule))
    labelling.in_use(view, analysis)
    if (best := mended(analysis)) and (curve := section.learning(best)):
        show.heading("Are more labels worth it?", "Mended accuracy")
        show.blocks(curve)
