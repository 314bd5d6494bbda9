"""Compare the rows of batches, and store them as Parquet."""

import hashlib
import io
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from transcal_core.base.arrays import Ints
from transcal_core.data.split import Split
from transcal_core.data.tables.cells import as_series
from transcal_core.data.tables.frames import as_column
from transcal_core.data.tables.ids import as_ids
from transcal_core.io.readers.file import File
from transcal_core.io.readers.limits import Budget
from transcal_core.io.readers.read_arrow import read_parquet


def ids_of(rows: Split) -> Any:
    """Return the ids as Arrow text, or None."""
    if rows.id_column is None:
        return None
    return as_ids(rows.columns[rows.id_column])


def digest_of(rows: Split) -> str:
    """Return a SHA-256 of the scores, whatever the order of the rows."""
    return hashlib.sha256(np.sort(rows.logits, axis=None).astype("<f8").data).hexdigest()


def positions_in(rows: Split, other: Split) -> Ints | None:
    """Return where each row is in `other`, if both hold the same ids, scores and features.

    They may differ in order, and by the rounding of another file format.
    """
    if rows.logits.shape != other.logits.shape:
        return None
    orders = [_order(each) for each in (rows, other)]
    ours, theirs = rows.take(orders[0]), other.take(orders[1])
    if ids_of(ours) != ids_of(theirs) or not _alike(ours.logits, theirs.logits):
        return None
    if not _alike(ours.features, theirs.features):
        return None
    positions: Ints = orders[1][np.argsort(orders[0])]
    return positions


def _order(rows: Split) -> Ints:
    keys = [rows.logits.min(axis=1), rows.logits.argmax(axis=1), rows.logits.max(axis=1)]
    if rows.id_column is not None:
        keys.append(pd.factorize(ids_of(rows).to_pandas(), sort=True)[0])
    return np.lexsort(keys)


def to_parquet(rows: Split) -> bytes:
    arrays = {"logits": rows.logits, "label": rows.labels, "dropout_logits": rows.passes}
    named = {}
    if isinstance(rows.features, pd.DataFrame):
        for name, column in rows.features.items():
            is_category = isinstance(column.dtype, pd.CategoricalDtype)
            named[f"{'category' if is_category else 'feature'}:{name}"] = column
    else:
        arrays["features"] = rows.features
    for name, column in () if rows.columns is None else rows.columns.items():
        named[f"{'id' if name == rows.id_column else 'column'}:{name}"] = column
    return parquet_of(arrays | named)


def from_parquet(content: bytes, max_gb: float | None) -> Split:
    table = columns_in(content, max_gb)
    features, columns, id_column = {}, {}, None
    for header, column in table.items():
        kind, _, name = header.partition(":")
        if kind in ("feature", "category"):
            series = as_series(column)
            features[name] = series.astype("category") if kind == "category" else series
        elif kind in ("id", "column"):
            columns[name] = as_series(column)
            id_column = name if kind == "id" else id_column
    logits, passes = _as_numpy(table["logits"]), _as_numpy(table.get("dropout_logits"))
    return Split(
        logits,
        _as_numpy(table.get("label")),
        pd.DataFrame(features) if features else _as_numpy(table.get("features")),
        None if passes is None else passes.reshape(len(logits), -1, logits.shape[1]),
        pd.DataFrame(columns) if columns else None,
        id_column,
    )


def parquet_of(columns: dict[str, Any]) -> bytes:
    """Write arrays and pandas columns, leaving out None. A matrix becomes one list a row."""
    table = {name: _as_arrow(values) for name, values in columns.items() if values is not None}
    content = io.BytesIO()
    pq.write_table(pa.table(table), content, compression="zstd", write_statistics=False)
    return content.getvalue()


def columns_in(content: bytes, max_gb: float | None) -> dict[str, Any]:
    """Read Arrow columns, within the limits of any other input."""
    file = File("A file of the project", len(content), partial(io.BytesIO, content))
    table = read_parquet(file, Budget(max_gb))
    return dict(zip(table.headers or (), table.columns, strict=True))


def _as_arrow(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.ndim > 1:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.size // len(values))
    return as_column(values)


def _as_numpy(column: Any) -> Any:
    if column is None:
        return None
    if pa.types.is_fixed_size_list(column.type):
        return column.combine_chunks().flatten().to_numpy().reshape(len(column), -1)
    return column.to_numpy()


def _alike(ours: Any, theirs: Any) -> bool:
    if ours is None or theirs is None or ours.shape != theirs.shape:
        return ours is theirs
    if isinstance(ours, pd.DataFrame) and isinstance(theirs, pd.DataFrame):
        return all(name in theirs and _alike(ours[name], theirs[name]) for name in ours)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.dtype.kind in "fiu" and theirs.dtype.kind in "fiu":
        return bool(np.allclose(ours, theirs, 1e-4, 1e-5, equal_nan=True))
    return bool(((ours == theirs) | (pd.isna(ours) & pd.isna(theirs))).all())
