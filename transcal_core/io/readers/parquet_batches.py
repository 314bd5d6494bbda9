"""How large a Parquet file's rows are once decoded, so that batches can be sized in bytes.

The footer gives only encoded sizes, in which a text that repeats counts once.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

BATCH_BYTES = 1 << 24
_PROBE_ROWS = 16
# A dictionary cannot stand in for text with delta coding, so that is read in small steps.
_CAUTIOUS_ROWS = 256


def widest_row(
    opened: Callable[..., Any], file: Any, groups: Iterable[int], names: Sequence[str]
) -> int:
    """Estimate from above the bytes of a row. `opened` makes another `ParquetFile` like `file`."""
    wanted = set(names)
    varying = [
        each.name for each in file.schema_arrow if each.name in wanted and _varies(each.type)
    ]
    probe = opened(metadata=file.metadata, read_dictionary=_text_columns(file.metadata))
    return max([1, *(_row_bytes(probe, group, varying) for group in groups)])


def _text_columns(metadata: Any) -> set[str]:
    columns = map(metadata.schema.column, range(metadata.num_columns))
    return {column.path for column in columns if column.physical_type == "BYTE_ARRAY"}


def _has_no_dictionary(error: OSError) -> bool:
    """Say whether reading text as a dictionary failed only because of its delta coding."""
    return "DictAccumulator" in str(error)


def _varies(kind: pa.DataType) -> bool:
    """Say whether a value can take more than a number does."""
    return not pa.types.is_primitive(kind) and not pa.types.is_decimal(kind)


def _row_bytes(probe: Any, group: int, names: list[str]) -> int:
    footer = probe.metadata.row_group(group)
    average: int = footer.total_byte_size // max(1, footer.num_rows)
    if not names or not footer.num_rows:
        return average
    # The first rows come with the whole dictionary, and so with the longest text that repeats.
    try:
        first = next(probe.iter_batches(_PROBE_ROWS, [group], names, use_threads=False))
    except (OSError, pa.ArrowNotImplementedError) as error:
        if isinstance(error, OSError) and not _has_no_dictionary(error):
            raise
        return max(average, BATCH_BYTES // _CAUTIOUS_ROWS)
    # Not in full: under a null struct, pyarrow leaves indices that point at nothing.
    first.validate()
    return int(max(average, sum(map(decoded_bytes, first.columns)) // first.num_rows))


def decoded_bytes(values: pa.Array) -> int:
    """Return the size of the values if each text were as long as the longest in its dictionary."""
    import pyarrow.compute as pc

    if isinstance(values, pa.ExtensionArray):
        return decoded_bytes(values.storage)
    if isinstance(values, pa.StructArray):
        return sum(map(decoded_bytes, values.flatten()))
    if pa.types.is_nested(values.type):
        return decoded_bytes(values.values)
    if isinstance(values, pa.DictionaryArray) and _varies(values.type.value_type):
        texts = values.dictionary.cast(pa.large_binary())
        return len(values) * int(pc.max(pc.binary_length(texts)).as_py() or 0)
    if values.type in (pa.string_view(), pa.binary_view()) and len(values):
        # A view is 16 bytes, of which the first four are the length of its text.
        views = np.frombuffer(values.buffers()[1], "<u4", 4 * (values.offset + len(values)))
        return int(views[4 * values.offset :: 4].sum(dtype=np.int64))
    return int(values.nbytes)
