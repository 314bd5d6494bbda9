"""From a table's Arrow columns to arrays: numbers, lists of numbers, labels and extra columns."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from transcal_core.base.arrays import Floats, Ints, row_blocks
from transcal_core.base.errors import InputError
from transcal_core.data.labels import plain_label
from transcal_core.data.names import is_plain_integer
from transcal_core.data.tables.numbers import parse_numbers
from transcal_core.data.tables.table import Rows, Table
from transcal_core.data.user_array import UserArray, quoted

_BLOCK_CELLS, _BATCH_ROWS = 1 << 22, 1 << 12


def is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_map(column: Any) -> bool:
    return bool(pa.types.is_map(column.type))


def _header(table: Table, at: int) -> str:
    return quoted(table.headers[at]) if table.headers else str(at + 1)


def as_lists(column: Any) -> Any | None:
    """Return a column of lists, also if they are written as text; None for any other."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array(
            [part.storage for part in column.chunks], column.type.storage_type
        )
    if isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return column
    if not is_text(column.type):
        return None
    if not pc.any(pc.match_substring(column, "]")).as_py():
        return None
    text = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
    listed = pc.starts_with(text, "[")
    if (
        pc.sum(listed, min_count=0).as_py() * 2
        <= pc.sum(pc.not_equal(text, ""), min_count=0).as_py()
    ):
        return None
    inner = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"(?s)^\[(.*)\]$", r"\1"))
    inner = pc.if_else(pc.equal(inner, ""), None, inner)
    if pc.any(pc.match_substring(inner, ",")).as_py():
        return pc.split_pattern(pc.replace_substring(inner, ", ", ","), ",")
    return pc.ascii_split_whitespace(inner)


def _floats(column: Any, place: Callable[[int], str], decimal_comma: bool) -> Floats:
    kind = column.type
    if is_text(kind):
        column = parse_numbers(column.cast(pa.large_string()), place, decimal_comma)
    elif kind in (pa.float16(), pa.float32()):
        column = column.cast(pa.float32())
    elif is_map(column):
        raise InputError(
            f"{place(0)}: the rows list different classes, so some scores are missing. Export "
            "every class's score, not only the best few (Hugging Face: top_k=None)."
        )
    elif pa.types.is_temporal(kind) or pa.types.is_nested(kind) or "binary" in str(kind):
        raise InputError(f"{place(0)} holds {kind}. Give numbers, or one flat list of them a row.")
    else:
        column = column.cast(pa.float64(), safe=False)
    values: Floats = column.to_numpy(zero_copy_only=False)
    return values


def _from_lists(table: Table, lists: Any) -> Floats:
    lengths = pc.fill_null(pc.list_value_length(lists), 0).to_numpy()
    present = np.flatnonzero(lengths)
    if not len(present):
        return np.full((len(lists), 1), np.nan)
    widths, counts = np.unique(lengths[present], return_counts=True)
    width = int(widths[counts.argmax()])

    def place(row: int) -> str:
        return f"{table.where}, {table.row_name(row)}, column {_header(table, 0)}"

    if (odd := np.flatnonzero(lengths != width)).size:
        raise InputError(
            f"{place(int(odd[0]))} has {lengths[odd[0]]} values where other rows have {width}. "
            "Give every row the whole list."
        )
    flat = _floats(pc.list_flatten(lists), lambda at: place(at // width), False)
    return flat.reshape(-1, width)


def as_numbers(table: Table) -> UserArray:
    """Return (rows, columns) floats, NaN where blank. Float32 columns stay float32."""
    if len(table.columns) == 1 and (lists := as_lists(table.columns[0])) is not None:
        values = _from_lists(table, lists)
        header = table.headers[0] if table.headers else ""
        headers = tuple(f"{header}[{at}]" for at in range(values.shape[1]))
        return UserArray(values, f"{table.where} ({header})", table.row_name, headers)
    narrow = all(column.type in (pa.float16(), pa.float32()) for column in table.columns)
    values = np.empty((table.rows, len(table.columns)), np.float32 if narrow else np.float64)
    by_type: dict[Any, list[int]] = {}
    for at, column in enumerate(table.columns):
        by_type.setdefault(column.type, []).append(at)
    if list(by_type) in ([pa.float32()], [pa.float64()]):
        # Arrow turns columns of one type into rows a batch at a time, without another copy.
        start, names = 0, list(map(str, range(len(table.columns))))
        for batch in pa.table(table.columns, names=names).to_batches(_BATCH_ROWS):
            values[start : (start := start + len(batch))] = batch.to_tensor(null_to_nan=True)
        by_type.clear()
    for kind, positions in by_type.items():
        # Many columns at once, as they show together which mark is the decimal one.
        for block in row_blocks(len(positions), table.rows, _BLOCK_CELLS) if table.rows else ():
            part = positions[block]

            def place(cell: int, part: list[int] = part) -> str:
                at, row = divmod(cell, table.rows)
                return f"{table.where}, {table.row_name(row)}, column {_header(table, part[at])}"

            stacked = pa.chunked_array([c for at in part for c in table.columns[at].chunks], kind)
            values[:, part] = _floats(stacked, place, table.decimal_comma).reshape(len(part), -1).T
    headers = table.headers or tuple(str(at + 1) for at in range(len(table.columns)))
    return UserArray(values, table.where, table.row_name, headers)


def as_values(table: Table) -> UserArray:
    """Return one column as it is, such as labels or ids; several columns or lists as numbers."""
    column = table.columns[0]
    if len(table.columns) > 1 or as_lists(column) is not None:
        return as_numbers(table)
    column = _decoded(column)
    # Through NumPy, whole numbers with gaps would turn into floats and lose digits.
    whole = pa.types.is_integer(column.type) or column.type == pa.bool_()
    exact = is_text(column.type) or (whole and not column.null_count)
    values: NDArray[Any] = (
        column.to_numpy() if exact else np.fromiter(column.to_pylist(), object, len(column))
    )
    return UserArray(values, table.where, table.row_name, table.headers)


def coded(column: Any) -> tuple[list[str], Ints]:
    """Return a column's distinct values as text, "" for a gap, and each row's index into them."""
    codes = _decoded(column).combine_chunks().dictionary_encode("encode")
    texts = ["" if value is None else str(value) for value in codes.dictionary.to_pylist()]
    return texts, codes.indices.to_numpy()


def as_classes(table: Table) -> UserArray:
    """Return labels as `as_values` does, but quickly, and whole numbers as such in any format."""
    if len(table.columns) > 1 or not is_text(table.columns[0].type):
        return as_values(table)
    texts, codes = coded(table.columns[0])
    if any("]" in text for text in texts):
        return as_values(table)
    values = np.array(texts, dtype=np.int64 if all(map(is_plain_integer, texts)) else object)
    return UserArray(values[codes], table.where, table.row_name, table.headers)


def distinct(table: Table, position: int) -> list[str]:
    """Return the first few thousand different values of a column, as text."""
    column = table.columns[position]
    if column.type.num_fields or "extension" in str(column.type):
        return []
    values = _decoded(column).unique()[:5000].to_pylist()
    return ["" if value is None else str(value).strip() for value in values]


def as_labels(table: Table) -> list[str]:
    """Return a column's values, spelled so that equal labels are equal."""
    texts = [str(value) for value in _decoded(table.columns[0]).to_pylist()]
    plain = {text: plain_label(text) for text in set(texts)}
    return [plain[text] for text in texts]


def _decoded(column: Any) -> Any:
    """Older Parquet writers store text without saying so. Ids may be true bytes."""
    if "binary" in str(column.type):
        with suppress(pa.ArrowException):
            return column.cast(pa.large_string())
    return column


def as_series(column: Any) -> Any:
    """Return a pandas column in which whole numbers with gaps stay whole."""
    import pandas as pd

    keep = pa.types.is_integer(column.type) and column.null_count
    return column.to_pandas(types_mapper=pd.ArrowDtype if keep else None)


def as_frame(table: Table) -> Any:
    """Return a DataFrame: numbers as floats, a list as one column an item, the rest as it is."""
    import pandas as pd

    columns: dict[str, Any] = {}
    for at, (header, column) in enumerate(zip(table.headers or (), table.columns, strict=True)):
        one = table.select([at])
        if as_lists(column[:200]) is not None:
            items = as_numbers(one)
            columns |= dict(zip(items.columns or (), items.values.T, strict=True))
            continue
        columns[header] = _decoded(column).to_pandas()
        if pa.types.is_decimal(column.type) or (is_text(column.type) and not has_codes(column)):
            with suppress(InputError):
                columns[header] = as_numbers(one).values[:, 0]
    return pd.DataFrame(columns)


def has_codes(column: Any) -> bool:
    """Say whether a column has values that only look like numbers, such as 007 or True."""
    if not is_text(column.type):
        return bool(column.type == pa.bool_())
    first = column[:2000].cast(pa.large_string())
    return bool(pc.any(pc.match_substring_regex(first, r"(?i)^(0\d+|true|false)$")).as_py())


def is_words(table: Table, position: int) -> bool:
    """Say whether a column begins and ends with something other than a number."""
    ends = (slice(0, 1), slice(table.rows - 1, None))
    blank = is_blank(table.columns[position])
    return not blank and all(sample_numbers(table, position, rows) is None for rows in ends)


def is_blank(column: Any) -> bool:
    if is_text(column.type):
        return not pc.any(pc.not_equal(column.cast(pa.large_string()), "")).as_py()
    return bool(column.null_count == len(column))


def sample_numbers(table: Table, position: int, rows: Rows = slice(0, 200)) -> Floats | None:
    """Return a column's first values if they are all numbers."""
    try:
        values = as_numbers(table.select([position], rows)).values
    except (InputError, pa.ArrowException):
        return None
    return None if np.isnan(values).all() else values


def share_of_fractions(values: Floats) -> float:
    return float(np.mean(np.isfinite(values) & (values != np.floor(values))))


def has_text(table: Table) -> bool:
    """Say whether a table of several columns has one of text among its first."""
    first = range(min(9, len(table.columns)))
    return len(first) > 1 and any(is_words(table, at) for at in first)
