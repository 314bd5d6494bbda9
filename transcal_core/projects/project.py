"""`Project`: one model's reference, batches, labels and results, kept in a folder."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from transcal_core.analysis.analysis import Analysis
from transcal_core.base.arrays import Floats, Ints
from transcal_core.base.atomic_path import atomic_path
from transcal_core.base.errors import InputError, Option
from transcal_core.base.memo import Memo, remembered
from transcal_core.base.notices import Notice, merge_notices
from transcal_core.base.progress import announce
from transcal_core.data import UNKNOWN_LABEL, ShiftData
from transcal_core.data.roles.assignments import Roles
from transcal_core.data.split import Split
from transcal_core.data.user_array import listed, quoted
from transcal_core.estimation.accuracy.class_mix import stated_mix
from transcal_core.estimation.options import ClassMix, Options
from transcal_core.estimation.problem import Problem
from transcal_core.io.late_labels import (
    LabelReport,
    LateLabels,
    UnknownIds,
    join_labels,
    late_labels_in,
    no_ids,
    read_label_files,
)
from transcal_core.io.options import ReadOptions
from transcal_core.io.readers.sources import Upload
from transcal_core.projects import results
from transcal_core.projects.batching import Part, parts_of
from transcal_core.projects.records import (
    DEFAULT_METRIC,
    DEFAULT_TOLERANCE,
    Batch,
    Settings,
)
from transcal_core.projects.reference import Reference
from transcal_core.projects.rows import digest_of, ids_of, positions_in, to_parquet
from transcal_core.projects.store import Store
from transcal_core.projects.stored import Stored, filled

_NO_BATCH = Notice(
    "no-batch",
    "The project has no batch yet, so its reference stands in for the new data.",
    "Add a batch.",
)


@dataclass(frozen=True)
class Added:
    """What `add` made of one batch."""

    batch: Batch
    new: bool
    """False if the project had these rows already."""
    notices: tuple[Notice, ...]

    @property
    def alert(self) -> bool:
        return self.batch.alert


class Project:
    """A model followed over time. Several processes may use one folder at once.

    >>> from transcal_core import Project, demos
    >>> data = demos.load_demo("digits-sites")
    >>> project = Project.create(None, data)
    >>> added = project.add(data, by="date", period="month")
    >>> len(project.history) == len(added)
    True
    """

    def __init__(self, store: Store, max_gb: float | None = None) -> None:
        self._store, self._max_gb, self._listed = store, max_gb, Memo(1)
        self._stored = Stored(store, max_gb)
        self.settings = self._stored.settings

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str] | None,
        reference: object,
        *,
        metric: str = DEFAULT_METRIC,
        tolerance: float = DEFAULT_TOLERANCE,
        positive_class: object = None,
        decision_threshold: float | None = None,
        class_mix: ClassMix = "unknown",
        **reading: Any,
    ) -> "Project":
        """Make a project in a new folder, or in memory if `path` is None.

        `reference` is a file, a list of files, a DataFrame or a `ShiftData`; only its labelled
        source rows are kept. `reading` takes the keywords of `load`. A batch is an alert when
        `metric` is worse than on the reference by more than `tolerance`.
        """
        if not (isinstance(tolerance, Real) and 0 <= tolerance < 1):
            raise InputError(f"The tolerance is {tolerance!r}. Give a fraction: 0.05 is 5 points.")
        source = Reference.read(reference, ReadOptions(**reading))
        options = Options(None, class_mix, positive_class, decision_threshold)
        positive = options.positive_position(source.schema.class_names)
        analysis = Analysis(source.alone(), options)
        mix = stated_mix(analysis.problem, options.class_mix)
        levels = results.defined(analysis.source_metrics)
        if metric not in levels:
            raise InputError(
                f"There is no metric {quoted(metric)} for this reference. Use {listed(levels, 12)}."
            )
        settings = Settings(
            name=source.name if path is None else Path(path).resolve().name,
            metric=metric,
            tolerance=float(tolerance),
            positive_class=None if positive is None else source.schema.class_names[positive],
            decision_threshold=None if decision_threshold is None else float(decision_threshold),
            class_mix=class_mix if isinstance(class_mix, str) else tuple(np.ravel(mix).tolist()),
            schema=source.schema,
            source_metrics=levels,
            notices=source.notices,
        )
        if path is None:
            return cls(filled(Store.create(source.name, None), settings, source))
        path = Path(os.path.expanduser(path))  # noqa: PTH111 (never raises)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        final = path.resolve()
        with atomic_path(path, folder=True) as folder:
            filled(Store.create(str(path), folder), settings, source).close()
        return cls.open(final, max_gb=reading.get("max_gb"))

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, max_gb: float | None = None) -> "Project":
        """Open a project's folder. One that is damaged or newer is refused, and not touched."""
        return cls(Store.open(path), max_gb)

    @classmethod
    def unpack(cls, upload: Upload) -> "Project":
        """Open the zip that `pack` made, in memory."""
        project = cls(Store.unpack(upload))
        project.data(project.latest)
        return project

    def pack(self) -> bytes:
        return self._store.pack()

    @property
    def folder(self) -> Path | None:
        return self._store.folder

    @property
    def bytes_in_memory(self) -> int:
        return self._store.bytes_in_memory

    @property
    def options(self) -> Options:
        each = self.settings
        # A batch comes after the model was trained.
        return Options(None, each.class_mix, each.positive_class, each.decision_threshold, False)

    @property
    def batches(self) -> tuple[Batch, ...]:
        """Every batch's record as it is now, oldest first. Nothing is fitted."""
        with self._store.transaction():
            return self._listed(
                self._store.revision(), lambda: results.oldest_first(self._stored.find())
            )

    @property
    def latest(self) -> Batch | None:
        return next(reversed(self.batches), None)

    @property
    def history(self) -> pd.DataFrame:
        """One row a batch, oldest first. `<metric>_estimate` is what was said without labels."""
        rows = [results.history_row(batch) for batch in self.batches]
        return pd.DataFrame(rows, columns=None if rows else list(results.HISTORY))

    def add(
        self,
        *sources: object,
        name: str | None = None,
        by: str | None = None,
        period: str = "week",
        overwrite: bool = False,
        random: bool = False,
        **reading: Any,
    ) -> tuple[Added, ...]:
        """Add a batch: files, a DataFrame, or the target rows of a `ShiftData`.

        Files that are each whole become a batch each. With `by`, a date column, a log is cut into
        one batch a `period`. Rows that the project has change nothing. Other rows under a known
        name are refused, unless `overwrite` is set. `random` says that the rows with a label were
        drawn at random. `reading` takes the keywords of `load`.
        """
        parts = parts_of(self._stored.reference, sources, name, by, period, self._reading(reading))
        return self.add_parts(parts, overwrite, random)

    def _reading(self, keywords: Mapping[str, Any]) -> ReadOptions:
        return ReadOptions(**{**keywords, "max_gb": keywords.get("max_gb") or self._max_gb})

    def add_parts(
        self, parts: Sequence[Part], overwrite: bool = False, random: bool = False
    ) -> tuple[Added, ...]:
        # A log is refused before any of it is added.
        for part in parts if len(parts) > 1 else ():
            self._twin(part, overwrite)
        added = []
        for done, part in enumerate(parts):
            announce(f"Adding {part.name}", done / len(parts))
            added.append(self._add(part, overwrite, random))
        return tuple(added)

    def add_labels(
        self,
        *sources: object,
        batch: str | None = None,
        random: bool = False,
        overwrite: bool = False,
        **reading: Any,
    ) -> LabelReport:
        """Join labels by id, from files or a DataFrame, to every batch or to the one named.

        Set `random` if the labelled rows were drawn at random: only then does a part of a batch
        measure the whole. A label that contradicts a known one is used only with `overwrite`.
        `reading` takes the keywords of `load`.
        """
        chosen = [each for each in self.batches if batch in (None, each.name)]
        if not chosen:
            wanted = "yet" if batch is None else f"called {quoted(batch)}"
            raise InputError(f"The project has no batch {wanted}. Add the batch, then its labels.")
        options, id_column = self._reading(reading), self._stored.rows(chosen[-1]).id_column
        files = read_label_files(sources, options)
        headers = [
            header for _, tables in files for each in tables for header in each.headers or ()
        ]
        Roles(options.roles).refuse_doubts(elsewhere=headers)
        late = late_labels_in(files, self.settings.schema, id_column, options)
        # Ids are read before the lock is taken, since those of a file never change.
        ids = {each.rows_file: ids_of(self._stored.rows(each)) for each in chosen}
        with self._store.transaction(write=True):
            chosen = [each for each in self.batches if ids.get(each.rows_file) is not None]
            if not chosen:
                raise no_ids("The batches have")
            known = [self._stored.labels(each) for each in chosen]
            every = pa.chunked_array([ids[each.rows_file] for each in chosen])
            labels, report = join_labels(late, every, np.concatenate(known), overwrite)
            drawn = np.full(len(labels), UNKNOWN_LABEL)
            if random:
                drawn, _ = join_labels(late, every, drawn)
            ends = np.cumsum([each.rows for each in chosen])[:-1]
            by_batch = zip(
                chosen, known, np.split(labels, ends), np.split(drawn, ends), strict=True
            )
            for each, old, new, sample in by_batch:
                # A batch's labels are a random sample if every one of them came as such.
                in_sample, had, has = (side != UNKNOWN_LABEL for side in (sample, old, new))
                came_so = in_sample | (each.labels_are_random & had)
                is_random = bool(came_so.any() and came_so[has].all())
                if is_random != each.labels_are_random or not np.array_equal(old, new):
                    announce(f"Measuring {each.name}")
                    self._relabel(each, new, is_random)
        return report

    def add_known_labels(self, batch: Batch, labels: Ints, random: bool = False) -> Batch:
        """Fill in labels given by row, where the batch has none yet."""
        with self._store.transaction(write=True):
            (batch,) = self._stored.find("name", batch.name)
            known = self._stored.labels(batch)
            merged = np.where(known == UNKNOWN_LABEL, labels, known)
            if np.array_equal(merged, known):
                return batch
            return self._relabel(batch, merged, random and not batch.labelled)

    def data(self, batch: Batch | None) -> ShiftData:
        """Return the reference with a batch as its target, or with itself for None."""
        if batch is None:
            data = self._stored.reference.alone()
            return replace(
                data, name=f"{data.name} (reference)", notices=(_NO_BATCH, *data.notices)
            )
        with self._store.transaction():
            (batch,) = self._stored.find("name", batch.name)
            rows, weights = self._stored.rows(batch), self._stored.weights(batch)
            if batch.labelled:
                rows = replace(rows, labels=self._stored.labels(batch))
        data = self._stored.reference.beside(rows, batch.name, weights)
        notices = merge_notices(data.notices, batch.notices)
        return replace(data, notices=notices, labels_are_random=batch.labels_are_random)

    def _add(self, part: Part, overwrite: bool, random: bool) -> Added:
        if (twin := self._twin(part, overwrite)) is None:
            rows = part.rows
            analysis = self._analyse(rows, part.name, part.weights, random)
            batch = results.estimated(part.name, part.start, analysis, self.settings)
            batch = replace(batch, digest=digest_of(rows), notices=part.notices)
            labels = analysis.data.target_labels
            if labels is not None:
                batch = results.labelled(batch, analysis, self.settings)
            content = to_parquet(replace(rows, labels=None))
            with self._store.transaction(write=True):
                # Another job may have added it meanwhile.
                if (twin := self._twin(part, overwrite)) is None:
                    former = self._stored.find("name", part.name)
                    batch = replace(
                        batch,
                        rows_file=self._store.write_file(content),
                        labels_file=self._stored.write_column("label", labels),
                        weights_file=self._stored.write_column("weight", part.weights),
                    )
                    self._stored.put(batch)
                    for old in former:
                        batch = self._take_over(old, batch, rows)
                    return Added(batch, True, (*part.notices, *results.label_notices(batch)))
        batch, positions = twin
        if part.rows.labels is None:
            return Added(batch, False, ())
        labels, notices = part.rows.labels[positions], []
        batch = self.add_known_labels(batch, labels, random)
        with self._store.transaction():
            known = self._stored.labels(self._stored.find("name", batch.name)[0])
        if differing := int(((labels != UNKNOWN_LABEL) & (labels != known)).sum()):
            message = f"Labels in {part.name} that conflict with known ones: {differing:,}."
            notices.append(Notice("label-conflicts", message, "These labels were not used."))
        return Added(batch, False, tuple(notices))

    def _twin(self, part: Part, overwrite: bool) -> tuple[Batch, Ints] | None:
        """Return the batch that holds these very rows, and where each of its rows is in them."""
        with self._store.transaction():
            named = self._stored.find("name", part.name)
            for batch in named or self._stored.find("digest", digest_of(part.rows)):
                # Without ids, two periods of a stuck model may look the same.
                if not named and part.start and batch.start and part.rows.id_column is None:
                    continue
                if (positions := positions_in(self._stored.rows(batch), part.rows)) is not None:
                    return batch, positions
        if named and not overwrite:
            renamed, replaced = Option("name"), Option("overwrite")
            fix = "Leave that period out" if part.start else f"Give it another name with {renamed}"
            raise InputError(
                f"The project has a batch called {quoted(part.name)} with other rows "
                f"({named[0].rows:,}; here {len(part.rows.logits):,}). {fix}, or replace the "
                f"batch with {replaced}.",
                renamed,
                replaced,
            )
        return None

    def _take_over(self, old: Batch, new: Batch, rows: Split) -> Batch:
        """Keep a replaced batch's labels for the ids that are still there, and drop its files."""
        ids, labels = ids_of(self._stored.rows(old)), self._stored.labels(old)
        if ids is not None and rows.id_column is not None:
            late = LateLabels.of(ids, labels)
            with suppress(UnknownIds):
                kept, _ = join_labels(late, ids_of(rows), self._stored.labels(new))
                new = self.add_known_labels(new, kept)
        for number in (old.rows_file, old.labels_file, old.weights_file):
            self._store.drop_file(number)
        return new

    def _relabel(self, batch: Batch, labels: Ints, random: bool) -> Batch:
        rows = replace(self._stored.rows(batch), labels=labels)
        analysis = self._analyse(rows, batch.name, self._stored.weights(batch), random)
        self._store.drop_file(batch.labels_file)
        batch = results.labelled(batch, analysis, self.settings)
        batch = replace(batch, labels_file=self._stored.write_column("label", labels))
        self._stored.put(batch)
        return batch

    def _analyse(self, rows: Split, name: str, weights: Floats | None, random: bool) -> Analysis:
        data = replace(self._stored.reference.beside(rows, name, weights), labels_are_random=random)
        # Raw features are encoded together with each batch, so their source side changes with it.
        shared = self._source_work if data.source_val_raw_features is None else None
        return Analysis(data, self.options, problem=Problem(data, same_source=shared))

    @remembered
    def _source_work(self) -> Problem:
        return Problem(self._stored.reference.alone())
