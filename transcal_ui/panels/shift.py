"""The parts of the Shift page."""

import streamlit as st

from transcal_core.analysis import shift_view
from transcal_core.analysis.analysis import Analysis
from transcal_core.analysis.exploration import weight_doubts
from transcal_core.estimation.accuracy.coverage import INTERVAL_HELP
from transcal_core.views.feature_shifts import CAVEAT, change, shifts_table, what_moved
from transcal_core.views.figures.feature_shifts import before_after_figure, ranking_figure
from transcal_core.views.figures.shift import (
    class_mix_figure,
    estimates_figure,
    map_figure,
    weight_figure,
)
from transcal_core.views.shift import weight_cards
from transcal_core.views.verdict import verdict_of
from transcal_ui import settings, show


def features(analysis: Analysis) -> None:
    shifts = analysis.feature_shifts
    if not shifts:
        show.caption("With named feature columns, this page also ranks which of them moved.")
        return
    left, right = show.grid("pair", "features", 2)
    with left:
        show.heading("What moved")
        show.chart(ranking_figure(shifts), "ranking")
        show.caption(f"{what_moved(shifts)} {CAVEAT}")
    with right:
        by_name = {shift.feature: shift for shift in shifts}
        if settings.get("feature") not in by_name:
            settings.put("feature", shifts[0].feature)
        with st.container(horizontal=True, vertical_alignment="center"):
            show.heading("Before and after")
            name = st.selectbox(
                "Feature", list(by_name), key="feature", label_visibility="collapsed", width=200
            )
        show.chart(before_after_figure(by_name[name]), "before-after")
        show.caption(f"{change(by_name[name])}.")
    with st.expander("Every feature as a table"):
        show.table(shifts_table(shifts))


def domains(analysis: Analysis) -> None:
    left, right = show.grid("pair", "domains", 2)
    with left:
        show.heading("Source and target on a map", "Source and target")
        show.chart(map_figure(*shift_view.domain_map(analysis)), "domains")
        show.caption("A sample of each side, on the two directions in which rows differ most.")
    with right:
        show.heading("The class mix")
        shares = shift_view.class_shares(analysis)
        show.chart(class_mix_figure(shares), "class-mix")
        caption = "Predictions move when the mix changes, and also when the model errs."
        if len(shares.names) < analysis.data.n_classes:
            caption = f"The {len(shares.names)} classes that moved most. {caption}"
        show.caption(caption)


def estimates(analysis: Analysis) -> None:
    show.heading("Every estimate of target accuracy", "Estimated")
    truth = shift_view.top_class_accuracy(analysis)
    figure = estimates_figure(analysis.assessment, analysis.problem.source_accuracy, truth)
    show.chart(figure, "estimates")
    show.caption(f"{verdict_of(analysis).agreement} {INTERVAL_HELP}")
    with st.expander("What each estimate does"):
        show.points((each.title, each.explanation) for each in analysis.assessment.estimates)


def weights(analysis: Analysis) -> None:
    problem = analysis.problem
    show.heading("Can the weights be trusted?", "Weight")
    st.markdown(show.plain(verdict_of(analysis).weights))
    show.cards(weight_cards(analysis), "weights")
    lambda_ = settings.get("lambda")
    if lambda_ is None:
        # At either end the second histogram would repeat the first, or be a single bar.
        chosen = analysis.fit("transcal").lambda_ or 0.0
        lambda_ = chosen if 0 < chosen < 1 else 0.5
    powers = {"Weights w": 1.0, f"Softened, w^λ at λ = {lambda_:.2f}": lambda_}
    for cell, (title, power) in zip(show.grid("pair", "weights", 2), powers.items(), strict=True):
        with cell:
            histogram = shift_view.weight_histogram(analysis.weights, problem.val_correct, power)
            show.chart(weight_figure(histogram, f"{title}, on a log axis"), title[:7])
            show.caption(f"Effective rows: {analysis.weights.effective_rows(power):,.0f}.")
    show.notices(analysis.weights.notices + weight_doubts(analysis))
