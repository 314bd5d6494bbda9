"""The rule for acting automatically, and the rows to review."""

import streamlit as st

from transcal_core.analysis.review import rows_to_review
from transcal_core.analysis.rules import Rule
from transcal_core.views.glossary import TERMS
from transcal_core.views.review import P_CORRECT, review_table
from transcal_ui import settings, show
from transcal_ui.frame import View

_RULES = {"threshold": "Confidence", "error-rate": "Tolerated error rate", "costs": "Costs"}
_SHOWN, _DOWNLOADED = 10, 1000


def current_rule() -> Rule:
    get = settings.get
    return Rule(
        get("rule"),
        get("threshold"),
        get("error_rate") / 100,
        get("error_cost"),
        get("review_cost"),
    )


def rule_controls() -> Rule:
    # An emptied box falls back to its least value, unless it has no default and is required.
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium", border=True):
        by = st.segmented_control(
            "Decide by", list(_RULES), key="rule", required=True, format_func=_RULES.__getitem__
        )
        if by == "threshold":
            st.slider(
                "Act automatically from",
                0.0,
                1.0,
                step=0.01,
                format="percent",
                key="threshold",
                help=TERMS["Threshold"],
                width=380,
            )
        elif by == "error-rate":
            st.number_input(
                "Errors per 100 automated cases",
                0.0,
                100.0,
                None,
                step=1.0,
                format="%g",
                key="error_rate",
                required=True,
                width=240,
            )
        else:
            for label, key in (
                ("Cost of an error", "error_cost"),
                ("Cost of a review", "review_cost"),
            ):
                st.number_input(
                    label,
                    0.0,
                    settings.MOST_COST,
                    None,
                    step=1.0,
                    format="%g",
                    key=key,
                    required=True,
                    width=170,
                )
    return current_rule()


def review(view: View) -> None:
    """Draw the rows that are least likely to be right."""
    analysis = view.analysis
    show.heading("The rows that most need a person")
    show.caption(f"{P_CORRECT} The Export page gives it for every row.")
    show.table(review_table(analysis, rows_to_review(analysis, _SHOWN)))
    st.download_button(
        f"Download the first {min(_DOWNLOADED, len(analysis.data.target_logits)):,}",
        lambda: review_table(analysis, rows_to_review(analysis, _DOWNLOADED)).to_csv(),
        "rows-to-review.csv",
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
    )
