"""Later target rows, read by a stored schema: for `apply`, `measure` and a project's batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import pyarrow as pa

from transcal_core.base.arrays import row_blocks
from transcal_core.base.errors import InputError, Option
from transcal_core.base.notices import Notice
from transcal_core.base.progress import announce
from transcal_core.data.columns import is_numbered
from transcal_core.data.features import later_features
from transcal_core.data.names import TARGET
from transcal_core.data.schema import Schema
from transcal_core.data.score_kinds import Scores
from transcal_core.data.split import Split
from transcal_core.data.target_columns import checked_columns
from transcal_core.data.user_array import UserArray
from transcal_core.io.options import ReadOptions
from transcal_core.io.parquet_log.workers import Workers
from transcal_core.io.readers.sources import Located
from transcal_core.io.splits.inventory import Inventory
from transcal_core.io.streaming import Stream, StreamedPiece
from transcal_core.io.writers import TABLE_CELLS, arrow_columns
from transcal_core.methods.calibrator import Calibrator
from transcal_core.methods.transforms import LastLayer, MeanOfPasses


class TargetPiece(Protocol):
    """Some target rows that one task reads."""

    def batches(self) -> Iterator[tuple[Split, pa.Table | None]]:
        """Yield the rows a few at a time, each time with their ids and extra columns."""


@dataclass(frozen=True)
class TargetRows:
    pieces: Sequence[TargetPiece]
    rows: int
    has_labels: bool
    notices: tuple[Notice, ...]


@dataclass(frozen=True, eq=False)
class Loaded:
    """Target rows in memory. Their features are not yet checked."""

    split: Split
    scores: Scores
    unchecked: UserArray
    """The scores as the file has them: the dropout passes, if there are any."""

    def batches(self) -> Iterator[tuple[Split, pa.Table | None]]:
        extras, rows = arrow_columns(self.split.columns), replace(self.split, columns=None)
        for block in row_blocks(len(rows.logits), rows.logits.shape[1], TABLE_CELLS):
            yield rows.take(block), None if extras is None else extras[block]


def load_target(found: Inventory, schema: Schema, owner: str, *without: str) -> Loaded:
    """Read the target rows whole. `without` are kinds of array that are not needed."""
    arrays, options = found.arrays(*without), found.options
    schema = schema.stating(options.score_kind, options.label_kind)
    listing = found.class_names()
    names = options.class_names or (() if listing is None else listing.values.ravel().tolist())
    unchecked = _named(arrays["target_logits"], names)
    scores = schema.read_scores(unchecked, owner)
    logits, passes, headed = scores.logits, None, unchecked.names
    if logits.ndim == 3:
        logits, passes = logits[0], logits
    elif (given := arrays.get("target_dropout_logits")) is not None:
        # The passes of a binary model may be (passes, rows).
        values = given.values[..., None] if given.values.ndim == 2 else given.values
        unchecked = replace(given, values=values, names=headed)
        passes = schema.read_scores(unchecked, owner).logits
    if not len(logits):
        raise InputError(f"{unchecked.where} has no rows. Give a file with scores in it.")
    labels = arrays.get("target_labels")
    for each, axis in ((labels, 0), (None if passes is None else unchecked, 1)):
        if each is not None and each.values.shape[axis] != len(logits):
            raise InputError(
                f"{each.where} has shape {each.values.shape}, for {len(logits):,} rows of scores. "
                "Export them from the same rows."
            )
    columns = checked_columns(arrays["target_ids"], arrays["target_columns"], len(logits))
    split = Split(
        logits,
        None if labels is None else schema.read_labels(labels, headed),
        arrays.get("target_features"),
        None if passes is None else passes.swapaxes(0, 1),
        columns.get("target_columns"),
        columns.get("id_column"),
    )
    return Loaded(split, scores, unchecked)


def _named(scores: UserArray, names: Sequence[Any]) -> UserArray:
    """Give scores the classes of a list, unless their own headers name classes."""
    names = tuple(map(str, names))
    unnamed = scores.names is None or (
        is_numbered(scores.names) and set(scores.names) != set(names)
    )
    fits = (
        scores.form == "array" and scores.values.ndim > 1 and scores.values.shape[-1] == len(names)
    )
    return replace(scores, names=names) if unnamed and fits else scores


def open_target(
    source: Located, calibrator: Calibrator, options: ReadOptions, workers: Workers, labels: bool
) -> TargetRows:
    """Find the target rows for a calibrator, with their labels or else with their extra columns.

    Parquet whose files each hold whole rows is streamed, and anything else is loaded.
    """
    announce(f"Reading {source.name}")
    with Inventory([source], options, calibrator.schema, TARGET, workers) as found:
        found.require()
        if (stream := Stream.of(found)) is not None:
            return _streamed(stream, found, calibrator, labels)
        if workers.on_cluster:
            option = Option("scheduler")
            raise InputError(
                f"{source.name} is not Parquet with whole rows in each file, which is all that a "
                f"cluster reads. Leave out {option}, or give such a file or folder.",
                option,
            )
        if not any(bundle.log for bundle in found.bundles):
            return _loaded(found, calibrator, labels)
    with Inventory([source], options, calibrator.schema, TARGET) as found:
        found.require()
        return _loaded(found, calibrator, labels)


def _loaded(found: Inventory, calibrator: Calibrator, labels: bool) -> TargetRows:
    passes = isinstance(calibrator.transform, MeanOfPasses)
    needed = {"features": calibrator.needs_features, "labels": labels, "dropout_logits": passes}
    without = [kind for kind in needed if not needed[kind]]
    loaded = load_target(found, calibrator.schema, "the calibrator", *without)
    calibrator.check_suits(loaded.scores, loaded.unchecked)
    if labels and loaded.scores.logits.ndim == 3:
        raise InputError(
            "Dropout passes alone do not show the model before calibration. Give a whole data "
            "set, with target_logits beside target_dropout_logits."
        )
    rows = len(loaded.split.logits)
    if isinstance(layer := calibrator.transform, LastLayer) and loaded.split.features is not None:
        features = later_features(loaded.split.features, rows, layer.width, layer.feature_names)
        loaded = replace(loaded, split=replace(loaded.split, features=features))
    notices = (*found.notices, *found.rows_left_out(rows), *loaded.scores.notices)
    return TargetRows([loaded], rows, loaded.split.labels is not None, notices)


def _streamed(stream: Stream, found: Inventory, calibrator: Calibrator, labels: bool) -> TargetRows:
    options = found.options
    schema = calibrator.schema.stating(options.score_kind, options.label_kind)
    unchecked = _named(stream.first_scores(), options.class_names or ())
    first = schema.read_scores(unchecked)
    calibrator.check_suits(first, unchecked)
    # The first rows settle the kind of scores, and what a zero counts as, for every piece.
    schema = replace(schema, score_kind=first.kind, zero_probability=first.zero)
    pieces = [
        StreamedPiece(each, schema, unchecked.names, labels, calibrator.needs_features)
        for each in stream.selections
    ]
    notices = [
        replace(notice, message=f"In the first {len(first.logits):,} rows, {notice.message}")
        if notice.code == "zero-probabilities"
        else notice
        for notice in (*found.notices, *found.rows_left_out(stream.rows), *first.notices)
    ]
    return TargetRows(pieces, stream.rows, "labels" in stream.columns.parts, tuple(notices))
