"""One model from batch to batch."""

from collections.abc import Sequence
from functools import partial

from transcal_core.projects.records import Batch, Settings
from transcal_core.projects.status import status_of
from transcal_core.views import attention, history
from transcal_core.views.blocks import Block, Callout, Cards, Chart, Columns, Heading, caption, lead
from transcal_core.views.figures.history import features_figure, metric_figure, temperature_figure


def answer(batches: Sequence[Batch], settings: Settings, metric: str) -> list[Block]:
    """What needs attention now, then the figures of the latest batch."""
    status = status_of(batches, settings)
    opening = lead(attention.headline(status, settings))
    if not batches:
        return [opening]
    alerts = [Callout(attention.lines(status, settings), "warning")] if status.alert else []
    return [opening, *alerts, Cards("history", history.cards(batches, settings, metric))]


def over_time(batches: Sequence[Batch], settings: Settings, metric: str) -> list[Block]:
    """One metric over the batches, the temperature and the features."""
    cells: list[list[Block]] = []
    if any(batch.temperature for batch in batches):
        scale = Chart("history-temperature", partial(temperature_figure, batches))
        cells.append([Heading("The temperature of each batch", "Temperature"), scale])
    if (moved := features_figure(batches)) is not None:
        chart = Chart("history-features", lambda: moved)
        cells.append([Heading("The features that moved"), chart, caption(history.MOVED_FEATURES)])
    return [
        Chart("history-chart", partial(metric_figure, batches, settings, metric)),
        caption(history.chart_note(batches, settings)),
        Columns("history", cells),
    ]


def other_metrics(batches: Sequence[Batch], settings: Settings, shown: str) -> list[Block]:
    cells: list[list[Block]] = [
        [
            Heading(history.title_of(name)),
            Chart(name, partial(metric_figure, batches, settings, name, compact=True)),
        ]
        for name in settings.metrics
        if name != shown
    ]
    return [Columns("metrics", cells)]


def table(batches: Sequence[Batch], settings: Settings, metric: str) -> list[Block]:
    return [history.batch_table(batches, settings, metric), caption(history.BLIND_SPOT)]
