"""What a store's records and files hold, read back as checked values."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from transcal_core.base.arrays import Floats, Ints
from transcal_core.base.errors import InputError
from transcal_core.base.memo import remembered
from transcal_core.data import UNKNOWN_LABEL
from transcal_core.data.labels import NONE_OF_THESE
from transcal_core.data.split import Split
from transcal_core.projects.records import Batch, Settings, batch_from, settings_from
from transcal_core.projects.reference import Reference
from transcal_core.projects.rows import columns_in, from_parquet, parquet_of, to_parquet
from transcal_core.projects.store import FORMAT, Store


def filled(store: Store, settings: Settings, source: Reference) -> Store:
    """Write a new project's reference and settings."""
    with store.transaction(write=True):
        validation = store.write_file(to_parquet(source.validation))
        training = store.write_file(to_parquet(source.training)) if source.training else None
        settings = replace(settings, validation_file=validation, training_file=training)
        store.put_settings(asdict(settings))
    return store


class Stored:
    def __init__(self, store: Store, max_gb: float | None) -> None:
        self._store, self._max_gb = store, max_gb
        with self._checked():
            self.settings = settings_from(store.settings(), store.version())

    @remembered
    def reference(self) -> Reference:
        each = self.settings
        validation = self._read(each.validation_file, from_parquet)
        training = each.training_file and self._read(each.training_file, from_parquet)
        return Reference(validation, training or None, each.schema, each.notices, each.name)

    def find(self, column: str | None = None, value: str = "") -> Sequence[Batch]:
        with self._checked():
            return [batch_from(record) for record in self._store.batches(column, value)]

    def put(self, batch: Batch) -> None:
        # An earlier format is migrated in the same transaction as the first change to it.
        if self._store.version() < FORMAT:
            self._store.put_settings(asdict(self.settings))
        self._store.put_batch(batch.name, batch.digest, asdict(batch))

    def rows(self, batch: Batch) -> Split:
        rows: Split = self._read(batch.rows_file, from_parquet)
        if len(rows.logits) != batch.rows:
            raise self._store.damaged(f"the rows of {batch.name} are not those of its record")
        return rows

    def labels(self, batch: Batch) -> Ints:
        if batch.labels_file is None:
            return np.full(batch.rows, UNKNOWN_LABEL)
        with self._checked():
            labels: Ints = self._read(batch.labels_file, columns_in)["label"].to_numpy()
            if not NONE_OF_THESE <= labels.min() <= labels.max() < len(self.settings.class_names):
                raise ValueError("a label is no class")
            return labels.astype(np.int64, casting="safe").reshape(batch.rows)

    def weights(self, batch: Batch) -> Floats | None:
        if batch.weights_file is None:
            return None
        with self._checked():
            weights: Floats = self._read(batch.weights_file, columns_in)["weight"].to_numpy()
        return weights

    def _read(self, number: int, parse: Callable[[bytes, float | None], Any]) -> Any:
        with self._checked():
            return parse(self._store.read_file(number), self._max_gb)

    def write_column(self, name: str, values: Floats | Ints | None) -> int | None:
        return None if values is None else self._store.write_file(parquet_of({name: values}))

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """Read stored values, and call the project damaged if they make no sense."""
        with self._store.transaction():
            try:
                yield
            except InputError:
                raise
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                raise self._store.damaged(f"{type(error).__name__}: {error}") from error
