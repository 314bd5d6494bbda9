"""One model from batch to batch."""

from collections.abc import Sequence
from functools import partial

from transcal_core.projects.records import Batch, Settings
from transcal_core.views import history
from transcal_core.views.blocks import Block, Callout, Cards, Chart, Columns, Heading, caption, lead
from transcal_core.views.figures.history import features_figure, metric_figure, temperature_figure

_ALERT_LINES = 3


def answer(batches: Sequence[Batch], settings: Settings, metric: str) -> list[Block]:
    opening = lead(history.headline(batches, settings))
    if not batches:
        return [opening]
    return [opening, Cards("history", history.cards(batches, settings, metric))]


def over_time(batches: Sequence[Batch], settings: Settings, metric: str) -> list[Block]:
    """One metric over the batches, the latest alerts, the temperature and the features."""
    alerts = [each for each in reversed(batches) if each.alert]
    lines = [history.batch_line(each, settings) for each in alerts[:_ALERT_LINES]]
    if len(alerts) > len(lines):
        lines.append(f"And {len(alerts) - len(lines):,} earlier.")
    cells: list[list[Block]] = [
        [
            Heading("The temperature of each batch", "Temperature"),
            Chart("history-temperature", partial(temperature_figure, batches)),
        ]
    ]
    if (moved := features_figure(batches)) is not None:
        chart = Chart("history-features", lambda: moved)
        cells.append([Heading("The features that moved"), chart, caption(history.MOVED_FEATURES)])
    return [
        Chart("history-chart", partial(metric_figure, batches, settings, metric)),
        caption(history.chart_note(batches, settings)),
        Callout(lines, "warning"),
        Columns("history", cells),
    ]


def other_metrics(batches: Sequence[Batch], settings: Settings, shown: str) -> list[Block]:
    cells: list[list[Block]] = [
        [
            Heading(history.title_of(name)),
            Chart(name, partial(metric_figure, batches, settings, name, compact=True)),
        ]
        for name in settings.source_metrics
        if name != shown
    ]
    return [Columns("metrics", cells)]


def table(batches: Sequence[Batch], settings: Settings, metric: str) -> list[Block]:
    return [history.batch_table(batches, settings, metric), caption(history.BLIND_SPOT)]
