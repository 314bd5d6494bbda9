"""Decide: from which confidence to act automatically, and how many errors that costs."""

import streamlit as st

from transcal_core.analysis import rules
from transcal_core.views.decision import PROMISE_CAVEAT, decision_table, how_chosen, tell
from transcal_core.views.figures.decision import errors_figure, risk_figure
from transcal_ui import show
from transcal_ui.frame import page
from transcal_ui.panels import binary, decision, segments

with page("Decide") as view:
    analysis, calibrator = view.analysis, view.calibrator
    if analysis.is_binary:
        binary.choose_threshold(view)
        show.heading("From which confidence to act without a person", "Threshold")
    top = st.container()
    rule = decision.rule_controls()
    outcomes = rules.before_and_after(analysis, calibrator, rule)
    before, after = (rules.curve(analysis, each) for each in (view.before, calibrator))
    with top:
        show.lead(tell(outcomes["After"], rule))
        show.caption(how_chosen(analysis, rule, outcomes["After"]))
        show.notices(analysis.calibrator.warnings_against())

    left, right = show.grid("pair", "decision", 2)
    with left:
        show.heading("Errors promised and made", "Calibration")
        show.chart(errors_figure(outcomes, calibrator.method, after.measured), "errors")
    with right:
        show.heading("Risk against coverage", "Threshold")
        show.chart(risk_figure(before, after, calibrator.method, outcomes["After"]), "risk")
    show.table(decision_table(outcomes, rule))
    st.info(show.plain(PROMISE_CAVEAT), icon=":material/info:")
    decision.review(view)

    show.heading("By group or over time")
    segments.draw(view)
