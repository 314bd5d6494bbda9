"""Parquet, and Arrow as a file (Feather) or a stream (Hugging Face datasets)."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import partial
from itertools import accumulate
from typing import cast

import pyarrow as pa

from transcal_core.base.errors import InputError
from transcal_core.data.columns import check_distinct
from transcal_core.data.tables.frames import plain_type
from transcal_core.data.tables.table import Table
from transcal_core.data.user_array import row_index
from transcal_core.io.readers.failures import reading
from transcal_core.io.readers.file import File
from transcal_core.io.readers.limits import Budget
from transcal_core.io.readers.parquet_batches import BATCH_BYTES, decoded_bytes, widest_row
from transcal_core.io.readers.parquet_folders import (
    READ_OPTIONS,
    ParquetFolder,
    conformed,
    joint_schema,
)
from transcal_core.io.readers.storage import StoredFile, arrow_input


def read_parquet(file: File, budget: Budget) -> Table:
    if not isinstance(file, ParquetFolder):
        return Table.of(_parquet_rows(file, budget), file.name)
    tables = []
    for part, partition in zip(file.parts, file.partitions, strict=True):
        with reading(part.name):
            rows = _parquet_rows(part, budget)
        check_distinct(rows.column_names, part.name)
        if rows.num_rows:
            tables.append((rows, partition, part.name))
    if not tables:
        raise InputError(f"{file.name} has no rows. Give a file with scores in it.")
    contents, partitions, names = zip(*tables, strict=True)
    schema = joint_schema([rows.schema for rows in contents], partitions, file.name)
    starts = [0, *accumulate(rows.num_rows for rows in contents)]
    # Each part is padded to every column, and repeats its folders' values on every row.
    for rows, partition in zip(contents, partitions, strict=True):
        padding = 8 * (len(schema) - rows.num_columns) + len(str(partition))
        budget.take((rows.num_rows * padding // 4,), 4, file.name)

    def row_name(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return f"{row_index(row - starts[at])} of {names[at]}"

    whole = pa.concat_tables(conformed(rows, partition, schema) for rows, partition, _ in tables)
    return Table.of(whole, file.name, row_name)


def _parquet_rows(file: File, budget: Budget) -> pa.Table:
    import pyarrow.parquet as pq

    # Through a Python file, Arrow's threads would take turns.
    on_disk = isinstance(file, StoredFile) and not file.packed
    with (
        arrow_input(cast("StoredFile", file).location)
        if on_disk
        else file.seekable(budget) as stream
    ):
        opened = partial(pq.ParquetFile, stream, **READ_OPTIONS)
        # A column's own metadata is never asked for: on a damaged footer that aborts the process.
        reader = opened()
        declared, schema = reader.metadata.num_rows, reader.schema_arrow
        budget.check((declared, reader.metadata.num_columns), 4, file.name)
        widest = widest_row(opened, reader, range(reader.num_row_groups), schema.names)
        budget.check_unpacked(widest, file.size, file.name, binary=True)
        batches = reader.iter_batches(max(1, BATCH_BYTES // max(widest, 64)))
        arrow = _counted(batches, schema, file, budget)
    if arrow.num_rows != declared:
        raise ValueError(f"it declares {declared:,} rows and holds {arrow.num_rows:,}")
    return arrow


def read_arrow(file: File, budget: Budget) -> Table:
    budget.check((file.size // 4,), 4, file.name)
    content = file.head(file.size)
    if content.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(content)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    elif content.endswith(bytes(4)):
        batches = reader = pa.ipc.open_stream(content)
    else:
        raise EOFError("its end marker is missing")
    return Table.of(_counted(batches, reader.schema, file, budget), file.name)


def _counted(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, file: File, budget: Budget
) -> pa.Table:
    """Join batches, and refuse them as soon as they pass the budget."""
    plain = pa.schema(field.with_type(plain_type(field.type)) for field in schema)
    kept, size = [], 0
    for batch in batches:
        budget.check((batch.num_rows, batch.num_columns), 4, file.name)
        batch.validate(full=True)
        # A text that a dictionary holds once will stand on each of its rows.
        more = max(sum(map(decoded_bytes, batch.columns)), batch.num_rows * batch.num_columns)
        budget.take((more // 4,), 4, file.name)
        budget.check_unpacked(size := size + more, file.size, file.name, binary=True)
        kept.append(batch if schema == plain else _cast(batch, plain))
    return pa.Table.from_batches(kept, plain)


def _cast(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    columns = [
        # Arrow cannot decode a dictionary of views in one step.
        column.dictionary.cast(kind).take(column.indices)
        if isinstance(column, pa.DictionaryArray)
        else column.cast(kind)
        for column, kind in zip(batch.columns, schema.types, strict=True)
    ]
    return pa.record_batch(columns, schema=schema)
