"""Decide: from which confidence to act automatically, and how many errors that costs."""

import streamlit as st

from transcal_core.views.sections import decision as section
from transcal_ui import show
from transcal_ui.frame import page
from transcal_ui.panels import binary, decision, segments

with page("Decide") as view:
    analysis, rule = view.analysis, view.settings.automation_rule
    if analysis.is_binary:
        binary.choose_threshold(view)
        show.heading("From which confidence to act without a person", "Threshold")
    with st.container():
        show.blocks(section.answer(analysis, rule))
        show.notices(analysis.calibrator.warnings_against())
    decision.rule_controls(view)
    show.blocks(section.detail(analysis, rule))
    decision.review(view)

    show.heading("By group or over time")
    segments.draw(view)
