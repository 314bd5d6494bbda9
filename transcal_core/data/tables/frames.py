"""Python's own values, and DataFrames, as Arrow columns."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

from transcal_core.data.tables.table import Table


def as_column(values: Any) -> pa.Array:
    """Convert a list, an array or a pandas column. One of mixed types becomes text."""
    try:
        column = pa.array(values)
    except (pa.ArrowException, OverflowError):
        # pandas holds a map as a list of pairs.
        with suppress(pa.ArrowException, TypeError, ValueError):
            return pa.array(values, pa.map_(pa.string(), pa.float64()))
        if hasattr(values, "isna"):
            values = values.astype(object).mask(values.isna(), None)
        column = pa.array(map(as_text, values), pa.string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return None if value is None else str(value)


def frame_to_arrow(frame: Any) -> pa.Table:
    """Convert the columns of a pandas DataFrame, without its index."""
    columns = [as_column(column) for _, column in frame.items()]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def frame_table(frame: Any, where: str) -> Table:
    """Take a DataFrame as the table of a file. An index that has a name is a column."""
    named = [name for name in frame.index.names if name and name not in frame.columns]
    arrow = frame_to_arrow(frame.reset_index(named) if named else frame)
    plain = [column.cast(plain_type(column.type)) for column in arrow.columns]
    return Table(where, tuple(arrow.column_names), plain)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Return the type without dictionary coding or views, which Arrow cannot filter."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return views.get(kind, kind)
