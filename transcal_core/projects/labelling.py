"""Join late labels to the batches that hold their ids."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from transcal_core.base.errors import InputError
from transcal_core.data import UNKNOWN_LABEL
from transcal_core.data.roles.assignments import Roles
from transcal_core.io.late_labels import (
    LabelReport,
    join_labels,
    late_labels_in,
    no_ids,
    read_label_files,
)
from transcal_core.io.options import ReadOptions
from transcal_core.projects.analysing import put_labels
from transcal_core.projects.id_index import summary_of
from transcal_core.projects.rows import ids_of
from transcal_core.projects.stored import Stored


def add_labels(
    stored: Stored,
    sources: Sequence[object],
    name: str | None,
    random: bool,
    overwrite: bool,
    options: ReadOptions,
) -> LabelReport:
    files = read_label_files(sources, options)
    headers = [header for _, tables in files for each in tables for header in each.headers or ()]
    Roles(options.roles).refuse_ambiguous(elsewhere=headers)
    # The ids are looked up under the lock, so rows that an `add` moves meanwhile are found.
    with stored.writing():
        if not (every := stored.store.summaries()):
            raise InputError("The project has no batch yet. Add the batch, then its labels.")
        last = stored.named(name or (stored.store.summaries("high != ''") or every)[-1].name)
        if (id_column := stored.rows(last).id_column) is None:
            raise no_ids("The batches have")
        late = late_labels_in(files, stored.settings.schema, id_column, options)
        batches = ([] if name else stored.holding(summary_of(late.ids))) or [last]
        ids = pa.chunked_array([ids_of(stored.rows(each)) for each in batches])
        known = [stored.labels(each) for each in batches]
        values, report = join_labels(
            late, ids, np.concatenate([k.values for k in known]), overwrite
        )
        drawn = np.full(len(values), UNKNOWN_LABEL)
        if random:
            drawn, _ = join_labels(late, ids, drawn)
        changed, raised, end = [], [], 0
        for batch, old in zip(batches, known, strict=True):
            own = slice(end, end := end + batch.rows)
            new = old.updated(values[own], drawn[own] != UNKNOWN_LABEL)
            if not new.same_as(old):
                after = put_labels(stored, batch, stored.rows(batch), new)
                changed.append(batch.name)
                before = {*batch.latest.alerts, *batch.latest.fallen}
                if {*after.latest.alerts, *after.latest.fallen} - before:
                    raised.append(batch.name)
    return replace(report, changed=tuple(changed), alerts=tuple(raised))
