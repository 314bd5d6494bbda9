"""Charts that set methods, models or claims side by side."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from transcal_core.analysis.comparison import Comparison
from transcal_core.analysis.models import ModelComparison
from transcal_core.analysis.shift_view import MOST_CLASSES
from transcal_core.base.arrays import Floats
from transcal_core.demos import TrainingPoint
from transcal_core.methods.table import title_of
from transcal_core.views.figures import style
from transcal_core.views.figures.shift import class_bars

_MODEL_LOOKS = (
    ("#8A919E", "solid"),
    ("#56B4E9", "dash"),
    ("#E69F00", "dot"),
    ("#CC79A7", "dashdot"),
)


def methods_figure(comparison: Comparison, interval: tuple[float, float]) -> go.Figure:
    """Draw measured ECE by method, or each method's mean confidence over the likely accuracy."""
    entries = comparison.entries
    values = [each.measures.ece if each.measures else each.mean_confidence for each in entries]
    rows, span = list(range(len(entries))), [-0.5, len(entries) - 0.5]
    colours = [style.colour_of(each.calibrator.method) for each in entries]
    hover = {"hovertemplate": "%{x:.1%}<extra></extra>", "showlegend": False}
    if comparison.measured:
        low, high = zip(*(each.intervals["ece"] for each in entries), strict=True)
        traces = [
            {
                "type": "bar",
                "orientation": "h",
                "x": values,
                "y": rows,
                "marker": {"color": colours},
                "error_x": style.whiskers(values, low, high, style.WHISKER),
                **hover,
            }
        ]
        xaxis = style.axis("ECE, measured, with 90% interval", tickformat=".0%")
    else:
        traces = [
            style.line(
                np.repeat(interval, 2).tolist(),
                span + span[::-1],
                "Likely accuracy, estimated by Auto",
                style.CLEAR,
                fill="toself",
                fillcolor=style.faded(style.SOURCE, 0.22),
                hoverinfo="skip",
            ),
            style.dots(values, rows, "Mean confidence", {"color": colours, "size": 13}, **hover),
        ]
        xaxis = style.rate_axis("Mean confidence on the target")
    names = [title_of(each.calibrator.method) for each in entries]
    yaxis = style.axis(tickvals=rows, ticktext=names, range=span[::-1])
    return style.figure(
        traces, 70 + 26 * len(entries), xaxis=xaxis, yaxis=yaxis, showlegend=not comparison.measured
    )


def per_class_figure(names: Sequence[str], values: dict[str, Floats], title: str) -> go.Figure:
    """Draw a value by class for some methods; of many classes, those highest for the first."""
    shown = np.sort(np.argsort(-next(iter(values.values())), kind="stable")[:MOST_CLASSES])
    series = [(title_of(key), each[shown], style.colour_of(key)) for key, each in values.items()]
    return class_bars([names[i] for i in shown], series, title)


def training_figure(
    history: Sequence[TrainingPoint], what: Literal["accuracy", "ece"]
) -> go.Figure:
    models = dict.fromkeys(point.model for point in history)
    traces = [
        style.line(
            [point.epoch for point in history if point.model == model],
            [getattr(point, what) for point in history if point.model == model],
            model,
            colour,
            dash,
        )
        for model, (colour, dash) in zip(models, _MODEL_LOOKS, strict=True)
    ]
    title = "Target accuracy, measured" if what == "accuracy" else "Target ECE, measured"
    return style.figure(
        traces, 300, xaxis=style.axis("Epoch"), yaxis=style.axis(title, tickformat=".0%")
    )


def models_figure(comparison: ModelComparison) -> go.Figure:
    """Draw each model's accuracy against its ECE, with a line from before to after calibration."""
    table, names = comparison.table, [style.as_text(name) for name in comparison.names]
    basis, accuracy = table["basis"].iloc[0], table["accuracy"].tolist()
    before, after = table["ece_before"].tolist(), table["ece_after"].tolist()
    traces = [
        style.line([x, x], ends, "", style.NEUTRAL, "dot", showlegend=False, hoverinfo="skip")
        for x, *ends in zip(accuracy, before, after, strict=True)
    ]
    hover = {"text": names, "hovertemplate": "%{text}: %{x:.1%}, ECE %{y:.1%}<extra></extra>"}
    for title, method, values, more in (
        ("Before", "none", before, {"mode": "markers+text", "textposition": "top center"}),
        ("After", "auto", after, {}),
    ):
        marker = {"color": style.colour_of(method), "size": 13}
        traces.append(style.dots(accuracy, values, title, marker, cliponaxis=False, **hover) | more)
    pad = max(0.2 * (max(accuracy) - min(accuracy)), 0.01)
    span = [min(accuracy) - pad, max(accuracy) + pad]
    return style.figure(
        traces,
        340,
        xaxis=style.axis(f"Accuracy, {basis}", tickformat=".0%", range=span),
        yaxis=style.axis(f"ECE, {basis}", tickformat=".0%", range=[0, 1.2 * max(*before, *after)]),
    )
