"""Reliability diagrams. Solid bars are measured; a dashed line in a hatched band is estimated."""

import numpy as np
import plotly.graph_objects as go

from transcal_core.base.reliability import Diagram
from transcal_core.views.figures import style
from transcal_core.views.figures.style import Spec

_TIGHT = {"l": 42, "r": 18, "t": 6, "b": 24}


def reliability_figure(
    diagram: Diagram, compact: bool = False, estimate: Diagram | None = None
) -> go.Figure:
    """Draw a diagram, with an `estimate` of it laid on top if one is given."""
    colour = style.colour_of(diagram.method)
    if estimate is not None:
        bars, _ = _measured(diagram, style.faded(colour, 0.55), whiskers=False)
        traces = [bars, _overlay(estimate)]
    elif diagram.basis == "measured":
        traces = _measured(diagram, colour, whiskers=not compact)
    else:
        traces = _estimated(diagram, colour)
    traces.append(style.diagonal())
    confidence_axis = style.rate_axis("" if compact else "Confidence", range=[0, 1.005])
    if compact:
        return style.figure(
            traces,
            190,
            xaxis=confidence_axis,
            yaxis=style.rate_axis(),
            barmode="overlay",
            showlegend=False,
            margin=_TIGHT,
        )
    stamp = "Estimated, not measured" if diagram.basis == "estimated" else ""
    return style.figure(
        [*traces, _histogram(diagram, style.faded(colour, 0.55)) | {"yaxis": "y2"}],
        390,
        xaxis=confidence_axis | {"anchor": "y2"},
        yaxis=style.rate_axis(f"Accuracy, {diagram.basis}", domain=[0.25, 1]),
        yaxis2=style.axis("Rows", domain=[0, 0.18], nticks=3),
        annotations=_stamp(stamp if estimate is None else "Bars: measured<br>Dashed: estimated"),
        barmode="overlay",
        showlegend=False,
        margin=style.MARGIN | {"t": 10},
    )


def _stamp(text: str) -> list[Spec]:
    place = {"x": 0.02, "y": 0.99, "xanchor": "left", "yanchor": "top", "align": "left"}
    frame = {"showarrow": False, "bordercolor": style.NEUTRAL, "borderpad": 4}
    return [{"text": text, **place, **frame}] if text else []


def _bars(diagram: Diagram) -> Spec:
    filled = np.flatnonzero(diagram.rows)
    left, right = diagram.edges[filled], diagram.edges[filled + 1]
    return {
        "type": "bar",
        "x": ((left + right) / 2).tolist(),
        "width": ((right - left) * 0.92).tolist(),
    }


def _histogram(diagram: Diagram, colour: str) -> Spec:
    return _bars(diagram) | {
        "y": diagram.rows[diagram.rows > 0].tolist(),
        "name": "Rows",
        "marker": {"color": colour},
        "showlegend": False,
        "hovertemplate": "%{y:,} rows<extra></extra>",
    }


def _filled(diagram: Diagram) -> tuple[np.ndarray, Spec]:
    """Return confidence, accuracy, low and high of the bins with rows, and their hover text."""
    values = np.array(
        [diagram.confidence, diagram.accuracy, diagram.low, diagram.high, diagram.rows]
    )[:, diagram.rows > 0]
    return values[:4], {
        "customdata": values.T.tolist(),
        "hovertemplate": "Claims %{customdata[0]:.1%}<br>Right %{customdata[1]:.1%} "
        "(%{customdata[2]:.0%} to %{customdata[3]:.0%}), "
        + diagram.basis
        + "<br>%{customdata[4]:,.0f} rows<extra></extra>",
    }


def _measured(diagram: Diagram, colour: str, whiskers: bool) -> list[Spec]:
    (confidence, accuracy, low, high), hover = _filled(diagram)
    shared = _bars(diagram) | hover
    bars = shared | {"name": "Accuracy", "y": accuracy.tolist(), "marker": {"color": colour}}
    gap = shared | {
        "name": "Gap",
        "base": accuracy.tolist(),
        "y": (confidence - accuracy).tolist(),
        "marker": {
            "color": style.faded(style.WRONG, 0.22),
            "line": {"color": style.faded(style.WRONG, 0.7), "width": 1},
        },
    }
    if not whiskers:
        return [bars, gap]
    bands = style.dots(
        shared["x"],
        accuracy.tolist(),
        "90% band",
        {"size": 1, "color": style.CLEAR},
        error_y=style.whiskers(accuracy.tolist(), low.tolist(), high.tolist(), style.WHISKER),
        hoverinfo="skip",
    )
    return [bars, gap, bands]


def _estimated(diagram: Diagram, colour: str) -> list[Spec]:
    (confidence, accuracy, low, high), hover = _filled(diagram)
    hatch = {"shape": "/", "fgcolor": style.faded(colour, 0.5), "size": 6, "solidity": 0.18}
    band = {
        "name": "90% band, estimated",
        "base": low.tolist(),
        "y": (high - low).tolist(),
        "marker": {"color": style.faded(colour, 0.16), "pattern": hatch | {"fillmode": "overlay"}},
    }
    line = style.line(
        confidence.tolist(),
        accuracy.tolist(),
        "Accuracy, estimated",
        colour,
        "dash",
        mode="lines+markers",
        marker={"symbol": "diamond", "size": 7},
        **hover,
    )
    return [_bars(diagram) | hover | band, line]


def _overlay(estimate: Diagram) -> Spec:
    """The estimate's line, with whiskers for its band, which would hide the bars."""
    _, accuracy, low, high = _filled(estimate)[0].tolist()
    _, line = _estimated(estimate, style.OVERLAY)
    return line | {"error_y": style.whiskers(accuracy, low, high, style.OVERLAY)}
