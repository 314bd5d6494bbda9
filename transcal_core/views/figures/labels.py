"""Charts of what labels buy, and of prediction sets."""

from collections.abc import Sequence

import plotly.graph_objects as go

from transcal_core.analysis.gain import Gain
from transcal_core.analysis.prediction_sets import Sets
from transcal_core.views.figures import style


def gain_figure(curve: Sequence[Gain]) -> go.Figure:
    gains = [Gain(0, 0.0, 0.0), *curve]
    values = [100 * each.value for each in gains]
    low, high = ([100 * (each.value + side * each.margin) for each in gains] for side in (-1, 1))
    trace = style.line(
        [each.labels for each in gains],
        values,
        "Out of fold",
        style.colour_of("adapt"),
        mode="lines+markers",
        error_y=style.whiskers(values, low, high, style.WHISKER),
        hovertemplate="%{x} labels: %{y:+.1f} points",
    )
    xaxis, yaxis = style.axis("Labels fitted on"), style.axis("Points of accuracy gained")
    return style.figure([trace], 300, xaxis=xaxis, yaxis=yaxis)


def sets_figure(
    before: Sequence[Sets], after: Sequence[Sets], method: str, asked: float
) -> go.Figure:
    """Draw coverage against set size as the asked coverage rises. A ring marks `asked`."""
    traces = []
    for name, curve, key in (("Before", before, "none"), ("After", after, method)):
        colour, (own,) = style.colour_of(key), [e for e in curve if e.rule.coverage == asked]
        hover = {"hovertemplate": "%{x:.1f} classes hold %{y:.0%}"}
        sizes, held = [each.size for each in curve], [each.coverage.value for each in curve]
        dash = "solid" if own.coverage.measured else "dash"
        traces.append(
            style.line(sizes, held, f"{name}, {own.coverage.basis}", colour, dash, **hover)
        )
        ring = {"size": 14, "symbol": "circle-open", "color": colour, "line": {"width": 3}}
        traces.append(
            style.dots([own.size], [own.coverage.value], name, ring, showlegend=False, **hover)
        )
    widest = max(each.size for each in (*before, *after))
    traces.append(style.line([1, widest], [asked] * 2, "Asked for", style.NEUTRAL, "dot"))
    xaxis = style.axis("Classes in a set, on average")
    yaxis = style.axis("Sets that hold the truth", tickformat=".0%")
    return style.figure(traces, 320, xaxis=xaxis, yaxis=yaxis)
