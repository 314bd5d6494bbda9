"""The target rows of Parquet that stays on disk, in pieces that any process can read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from transcal_core.base.errors import InputError
from transcal_core.data.names import TARGET
from transcal_core.data.roles.table_columns import TableColumns
from transcal_core.data.schema import Schema
from transcal_core.data.score_kinds import PROBABILITIES, TELLING_ROWS
from transcal_core.data.split import Split
from transcal_core.data.tables.table import Table
from transcal_core.data.user_array import UserArray
from transcal_core.io.parquet_log.log import Piece, first_rows, schema_for
from transcal_core.io.splits.inventory import Inventory


@dataclass(frozen=True)
class Selection:
    """The target rows of one piece of a log, and the roles of their columns."""

    piece: Piece
    fields: pa.Schema
    columns: TableColumns
    splits: tuple[str, ...] | None
    """The values of the split column that mark target rows; None takes every row."""
    rows: int

    def tables(self, headers: tuple[str, ...] | None = None) -> Iterator[Table]:
        """Yield the rows in batches, with at least the columns asked for."""
        split = None if self.splits is None else self.columns.split
        needed = None if headers is None else (*headers, *(split.headers if split else ()))
        for table in self.piece.tables(schema_for(self.fields, needed)):
            if split is not None:
                values, codes = split.coded(table)
                wanted = np.array([value in (self.splits or ()) for value in values])
                table = table.select(rows=np.flatnonzero(wanted[codes]))
            if table.rows:
                yield table


@dataclass(frozen=True)
class Stream:
    selections: tuple[Selection, ...]

    @classmethod
    def of(cls, found: Inventory) -> "Stream | None":
        """Return None unless all target rows are in one table of Parquet that was left on disk."""
        claims = [claim for claim in found.claims if claim.split == TARGET]
        bundle = claims[0].bundle
        if not (bundle.log and bundle.draft) or any(each.bundle is not bundle for each in claims):
            return None
        pieces, splits = bundle.log.pieces, None
        counts = [piece.rows for piece in pieces]
        if claims[0].value is not None:
            splits = tuple(str(claim.value) for claim in claims)
            counts = [sum(tally[value] for value in splits) for tally in bundle.tallies]
        return cls(
            tuple(
                Selection(piece, bundle.log.schema, bundle.draft.columns, splits, count)
                for piece, count in zip(pieces, counts, strict=True)
                if count
            )
        )

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.selections)

    @property
    def columns(self) -> TableColumns:
        return self.selections[0].columns

    def first_scores(self) -> UserArray:
        """Return enough of the first rows' scores to tell what kind they are."""
        scores = self.columns.parts["logits"]
        return scores.read(first_rows(t for s in self.selections for t in s.tables(scores.headers)))


@dataclass(frozen=True)
class StreamedPiece:
    """Reads every batch as the first rows were read, whichever process it falls to."""

    selection: Selection
    schema: Schema
    names: tuple[str, ...] | None
    """The classes of the score columns."""
    labels: bool
    """Read the labels, and not the extra columns."""
    features: bool = False

    def batches(self) -> Iterator[tuple[Split, pa.Table | None]]:
        columns = self.selection.columns
        scores, labels = columns.parts["logits"], columns.parts.get("labels")
        ids = [columns.parts["ids"]] if "ids" in columns.parts else []
        passed = replace(columns, extras=[] if self.labels else ids + columns.extras)
        read = [scores, *passed.extras, *([labels] if labels and self.labels else [])]
        features = columns.parts.get("features") if self.features else None
        read += [features] if features else []
        for table in self.selection.tables(tuple(chain(*(each.headers for each in read)))):
            split = Split(self._logits(replace(scores.read(table), names=self.names)))
            if features:
                split = replace(split, features=features.read(table))
            if labels and self.labels:
                split = replace(
                    split, labels=self.schema.read_labels(labels.read(table), self.names)
                )
            extras = passed.extra_columns(table)
            yield split, pa.table(extras) if extras else None

    def _logits(self, unchecked: UserArray) -> np.ndarray:
        if unchecked.form != "array":
            return self.schema.read_scores(unchecked).logits
        # Column-major, NumPy reduces over a few classes several times as fast, and the
        # probabilities come out as Arrow's columns.
        unchecked = replace(unchecked, values=np.asfortranarray(unchecked.values))
        # A batch that can speak for itself is asked, so that a log which changes kind is seen.
        rows, width = unchecked.values.shape
        first = self.schema.score_kind
        schema = self.schema if rows >= TELLING_ROWS and width > 1 else self.schema.stating(first)
        scores = schema.read_scores(unchecked)
        if (scores.kind == PROBABILITIES) != (first == PROBABILITIES):
            raise InputError(
                f"{unchecked.at(0)}: the scores here are {scores.kind}, but the first rows hold "
                f"{first}. Keep each kind in a folder of its own."
            )
        return np.asfortranarray(scores.logits)
