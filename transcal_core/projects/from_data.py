"""One data set as a project in memory: a batch for each period, if its target rows have times."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from transcal_core.analysis.analysis import Analysis
from transcal_core.base.arrays import Ints
from transcal_core.base.errors import InputError
from transcal_core.data import ShiftData
from transcal_core.data.dates import PERIODS, cut_by_period, distinct_values, read_dates
from transcal_core.data.names import TARGET, natural_key, words
from transcal_core.projects.batching import Part, by_period
from transcal_core.projects.project import Project

_MOST_PERIODS, _FEWEST_ROWS = 16, 50
# Each period is fitted, so larger data is left to `transcal project add --by`.
_MOST_CELLS = 20_000_000

Periods = tuple[str, tuple[str, ...], Ints]
"""A column, the names of its periods, and the position of each row among them."""


def timeline(analysis: Analysis) -> Project | None:
    """Return the data period by period, or None if it has no times."""

    def compute() -> Project | None:
        return None if (periods := _periods(analysis.data)) is None else _cut(analysis, periods)

    return analysis.once("timeline", compute)


def as_project(analysis: Analysis, **settings: Any) -> Project:
    """Return a new project with every row and label. `settings` go to `Project.create`."""
    data, sample = analysis.data, analysis.sample
    # Rows that were drawn for labelling, and one set of weights, are of the whole data.
    whole = sample is not None or data.labels_are_random or data.source_val_weights is not None
    if not whole and (periods := _periods(data)) is not None:
        project = _cut(analysis, periods, **settings)
        if (undated := np.flatnonzero(periods[2] < 0)).size:
            project.add_parts([Part("undated", data.split(TARGET).take(undated), ())])
        return project
    project = _empty(analysis, **settings)
    (added,) = project.add(data.without_target_labels())
    if known := analysis.labels:
        random = not known.unrepresentative and not known.complete
        project.add_known_labels(added.batch, known.for_every_row(), random)
    return project


def _empty(analysis: Analysis, **settings: Any) -> Project:
    options = analysis.options
    return Project.create(
        None,
        analysis.data,
        positive_class=options.positive_class,
        decision_threshold=options.decision_threshold,
        class_mix=options.class_mix,
        **settings,
    )


def _cut(analysis: Analysis, periods: Periods, **settings: Any) -> Project:
    project = _empty(analysis, **settings)
    project.add_parts(by_period(analysis.data.split(TARGET), *periods))
    return project


def _periods(data: ShiftData) -> Periods | None:
    """Return the finest cut that leaves few periods with enough rows."""
    if sum(each.size for each in vars(data).values() if isinstance(each, np.ndarray)) > _MOST_CELLS:
        return None
    most = min(_MOST_PERIODS, len(data.target_logits) // _FEWEST_ROWS)
    return next((cut for cut in _cuts(data) if 2 <= len(cut[1]) <= most), None)


def _cuts(data: ShiftData) -> Iterator[Periods]:
    for table in (data.target_columns, data.target_raw_features):
        for name, column in () if table is None else table.items():
            if name == data.id_column or {"birth", "dob"} & set(words(name)):
                continue
            # A date that serves as a feature is not the time of scoring.
            if table is not data.target_columns and name not in data.unused_features:
                continue
            codes, values = distinct_values(column)
            if len(values) and read_dates(values) is not None:
                with suppress(InputError):
                    yield from ((name, *cut_by_period(column, period)) for period in PERIODS)
            elif name.casefold() in PERIODS:
                texts = [str(value).removesuffix(".0") for value in values]
                if all(any(map(str.isdigit, text)) for text in texts):
                    names = sorted(texts, key=natural_key)
                    rank = {text: at for at, text in enumerate(names)}
                    yield name, tuple(names), np.array([*map(rank.get, texts), -1])[codes]
