"""The choice of a binary model's decision threshold."""

import streamlit as st

from transcal_core.analysis.operating_point import choose, threshold_curve, threshold_in_use
from transcal_core.views import binary
from transcal_core.views.figures.binary import threshold_figure
from transcal_ui import show
from transcal_ui.settings import MOST_COST
from transcal_ui.view import View
from transcal_ui.workspace import Workspace

_GOALS = {"recall": "Recall", "precision": "Precision", "costs": "Costs of the two errors"}


def choose_threshold(view: View) -> None:
    analysis = view.analysis
    show.heading(
        f"From which probability to flag “{analysis.binary_split().name}”", "Decision threshold"
    )
    _goal_controls(view)
    goal = view.settings.threshold_goal
    point = choose(analysis, goal)
    marks = {"In use": threshold_in_use(analysis)}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(show.plain(binary.tell_point(analysis, goal, point)), width="content")
        if point is not None and point.threshold != analysis.options.decision_threshold:
            marks["For this goal"] = point.threshold
            st.button(
                "Use this threshold",
                type="primary",
                on_click=_use_threshold,
                args=(view.workspace,),
            )
    curve, rare = threshold_curve(analysis), analysis.binary_split().rare
    show.chart(threshold_figure(curve, analysis.has_labels, rare, marks), "thresholds")
    show.table(binary.points_table(analysis, goal, point))


def _use_threshold(space: Workspace) -> None:
    # The goal may have been typed since the button was drawn.
    if (point := choose(space.analysis(), space.settings.threshold_goal)) is not None:
        space.change(decision_threshold=point.threshold)


def _goal_controls(view: View) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.segmented_control(
            "Choose by",
            list(_GOALS),
            required=True,
            format_func=_GOALS.__getitem__,
            **view.bind("goal"),
        )
        goal = view.settings.goal
        boxes: dict[str, tuple[str, float, float]] = {
            goal: (f"{_GOALS[goal]} of at least, %", 100.0, 5.0)
        }
        if goal == "costs":
            boxes = {
                "false_positive_cost": ("Cost of a false alarm", MOST_COST, 1.0),
                "false_negative_cost": ("Cost of a miss", MOST_COST, 1.0),
            }
        for name, (label, most, step) in boxes.items():
            st.number_input(
                label, 0.0, most, None, step, "%g", required=True, width=240, **view.bind(name)
            )
