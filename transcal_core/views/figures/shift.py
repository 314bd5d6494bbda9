"""Charts of how the data moved."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from transcal_core.analysis.shift_view import ClassShares, WeightHistogram
from transcal_core.base.arrays import Floats, Ints
from transcal_core.estimation.accuracy.assessment import Assessment
from transcal_core.views.figures import style
from transcal_core.views.figures.style import Spec


def steps(counts: Ints) -> list[int]:
    """Return the heights that draw counts as a filled outline over their edges."""
    return [*counts.tolist(), 0]


def weight_traces(histogram: WeightHistogram) -> list[Spec]:
    """Outlines, not bars: Plotly can move them without redrawing the chart."""
    return [
        style.line(histogram.edges.tolist(), steps(counts), name, colour)
        | {
            "line": {"color": colour, "width": 1.5, "shape": "hv", "simplify": False},
            "fill": "tozeroy",
            "fillcolor": style.faded(colour, 0.4),
            "hovertemplate": "%{y} rows from %{x:.3g}",
        }
        for name, counts, colour in (
            ("Right", histogram.right, style.RIGHT),
            ("Wrong", histogram.wrong, style.WRONG),
        )
    ]


def weight_axis(histogram: WeightHistogram, title: str) -> Spec:
    span = np.log10(histogram.edges[[0, -1]])
    ticks: Spec = {"dtick": int(np.ceil((span[1] - span[0]) / 4))}
    if span[1] - span[0] <= 2:
        # Plotly would label these 5, 1, 2, leaving out the power of ten.
        values = np.outer([0.01, 0.1, 1, 10, 100], [1, 2, 5]).ravel().tolist()
        ticks = {"tickvals": values, "ticktext": [f"{v:g}" for v in values], "automargin": False}
    return style.axis(
        title, type="log", range=span.tolist(), exponentformat="power", tickangle=0, **ticks
    )


def weight_figure(histogram: WeightHistogram, title: str) -> go.Figure:
    return style.figure(
        weight_traces(histogram),
        340,
        xaxis=weight_axis(histogram, title),
        yaxis=style.axis("Validation rows", rangemode="tozero"),
    )


def map_figure(
    source: Floats, target: Floats, names: tuple[str, str] = ("Source", "Target")
) -> go.Figure:
    traces = [
        style.dots(
            points[:, 0].astype(np.float32),
            points[:, 1].astype(np.float32),
            name,
            {"color": style.faded(colour, 0.6), "size": 7, "symbol": symbol},
            hoverinfo="name",
        )
        for name, points, colour, symbol in (
            (names[0], source, style.SOURCE, "circle"),
            (names[1], target, style.TARGET, "diamond"),
        )
    ]
    hidden = style.axis(showticklabels=False, showgrid=False)
    across = style.axis(
        "← like the source · like the target →", showticklabels=False, showgrid=False
    )
    return style.figure(
        traces, 340, xaxis=across, yaxis=hidden, margin={"l": 4, "r": 4, "t": 34, "b": 34}
    )


def class_bars(
    names: Sequence[str], series: Sequence[tuple[str, Floats, str]], title: str
) -> go.Figure:
    """Draw one group of bars a class; each series is a name, values and a colour."""
    traces = [
        {
            "type": "bar",
            "x": [style.as_text(each) for each in names],
            "y": values.tolist(),
            "name": name,
            "marker": {"color": colour},
            "hovertemplate": "%{x}: %{y:.1%}",
        }
        for name, values, colour in series
    ]
    return style.figure(
        traces,
        340,
        xaxis=style.axis("Class", type="category"),
        yaxis=style.axis(title, tickformat=".1~%"),
    )


def class_mix_figure(shares: ClassShares) -> go.Figure:
    series = [
        ("Source labels", shares.source_labels, style.SOURCE),
        ("Target predictions", shares.target_predictions, style.TARGET),
    ]
    if shares.target_labels is not None:
        series.append(("Target labels, measured", shares.target_labels, style.TRUTH))
    return class_bars(shares.names, series, "Share of rows")


def estimates_figure(assessment: Assessment, source: float, truth: float | None) -> go.Figure:
    """Put every estimate of target accuracy on one axis, with the truth if it is known."""
    colour = style.colour_of("auto")
    names = ["Auto", *(each.title for each in assessment.estimates)]
    span = [-0.5, len(names) - 0.5]
    low, high = assessment.interval
    traces = [
        style.dots(
            [assessment.accuracy],
            [0],
            "Combined, with 90% interval",
            {"color": colour, "size": 14, "symbol": "diamond"},
            error_x=style.whiskers([assessment.accuracy], [low], [high], colour) | {"thickness": 3},
            hovertemplate="%{x:.1%}<extra></extra>",
        )
    ]
    for used, name, symbol in (
        (True, "Used by Auto", "circle"),
        (False, "For comparison", "circle-open"),
    ):
        group = [(i, e) for i, e in enumerate(assessment.estimates, 1) if e.used == used]
        if group:
            traces.append(
                style.dots(
                    [each.value for _, each in group],
                    [row for row, _ in group],
                    name,
                    {"color": colour if used else style.NEUTRAL, "size": 11, "symbol": symbol},
                    text=[each.explanation for _, each in group],
                    hovertemplate="%{x:.1%}: %{text}<extra></extra>",
                )
            )
    traces.append(style.line([source] * 2, span, "Source accuracy", style.SOURCE, "dot"))
    if truth is not None:
        traces.append(style.line([truth] * 2, span, "Truth, measured", style.TRUTH))
    return style.figure(
        traces,
        110 + 28 * len(names),
        xaxis=style.rate_axis("Target accuracy, estimated"),
        yaxis=style.axis(tickvals=list(range(len(names))), ticktext=names, range=span[::-1]),
    )
