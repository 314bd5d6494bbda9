"""Charts for deciding: errors promised and made, and risk against coverage."""

import plotly.graph_objects as go

from transcal_core.analysis.decision import Outcome, RiskCoverage
from transcal_core.views.figures import style

_HOVER = {"hovertemplate": "%{x:.0%} automated: %{y:.1%} errors"}


def _basis(measured: bool) -> str:
    return "measured" if measured else "estimated"


def errors_figure(outcomes: dict[str, Outcome | None], method: str, measured: bool) -> go.Figure:
    found = list(outcomes.values())
    made = [each.errors if each else 0.0 for each in found]
    low, high = ([each.errors_range[end] if each else 0.0 for each in found] for end in (0, 1))
    shared = {"type": "bar", "x": list(outcomes), "hovertemplate": "%{y:,.0f} per 1,000"}
    bases = [each.measured if each and each.automated else measured for each in found]
    basis = " or ".join(sorted({_basis(each) for each in bases}, reverse=True))
    traces = [
        shared
        | {
            "name": "Promised",
            "y": [each.promised_errors if each else 0.0 for each in found],
            "marker": {"color": [style.colour_of("none"), style.colour_of(method)]},
        },
        shared
        | {
            "name": f"Made, {basis}",
            "y": made,
            "marker": {
                "color": style.WRONG,
                "pattern": {"shape": ["" if each else "/" for each in bases], "solidity": 0.6},
            },
            "error_y": style.whiskers(made, low, high, style.WHISKER),
        },
    ]
    yaxis = style.axis("Errors per 1,000 cases", range=[0, 1.15 * max(1.0, *high, *traces[0]["y"])])
    shares = [each.automated if each else 0.0 for each in found]
    ticks = [
        f"{when}: {1000 * share:,.0f} automated"
        for when, share in zip(outcomes, shares, strict=True)
    ]
    xaxis = style.axis(type="category", tickvals=list(outcomes), ticktext=ticks)
    note = {"text": "No case is automated", "x": 0.5, "y": 0.5, "showarrow": False}
    notes = [] if any(shares) else [note | {"xref": "paper", "yref": "paper"}]
    return style.figure(traces, 340, xaxis=xaxis, yaxis=yaxis, bargap=0.35, annotations=notes)


def risk_figure(
    before: RiskCoverage, after: RiskCoverage, method: str, chosen: Outcome | None
) -> go.Figure:
    """Draw the real error rate against the share automated, and what each calibrator promises."""
    x = after.coverage.tolist()
    traces = [
        style.line(
            x + x[::-1],
            after.high.tolist() + after.low.tolist()[::-1],
            "Range",
            style.CLEAR,
            fill="toself",
            fillcolor=style.faded(style.WRONG, 0.16),
            hoverinfo="skip",
            showlegend=False,
        ),
        style.line(
            x, after.risk.tolist(), f"Made, {_basis(after.measured)}", style.WRONG, **_HOVER
        ),
    ]
    for name, curve, key in (
        ("Promised before", before, "none"),
        ("Promised after", after, method),
    ):
        colour = style.colour_of(key)
        traces.append(
            style.line(
                curve.coverage.tolist(), curve.promised.tolist(), name, colour, "dash", **_HOVER
            )
        )
    if chosen is not None and chosen.error_rate is not None:
        marker = {
            "size": 14,
            "symbol": "circle-open",
            "color": style.colour_of("manual"),
            "line": {"width": 3},
        }
        traces.append(
            style.dots([chosen.automated], [chosen.error_rate], "Your rule", marker, **_HOVER)
        )
    return _against_coverage(traces)


def _against_coverage(traces: list[style.Spec]) -> go.Figure:
    # A line of one point would not show.
    dotted = [
        trace | {"mode": "markers", "marker": {"color": trace["line"]["color"]}}
        if "line" in trace and len(trace["x"]) == 1
        else trace
        for trace in traces
    ]
    return style.figure(
        dotted,
        340,
        xaxis=style.rate_axis("Share handled automatically"),
        yaxis=style.axis("Error rate among them", tickformat=".0%", rangemode="tozero"),
    )
