"""Find the batches that may hold some ids, without reading their rows."""

import zlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transcal_core.projects.store import IdSummary, Store

# Padding makes 9 sort before 10, so that ids which count up give each batch a range of its own.
_WIDTH = 24
# A table of the leading bits rules out nearly every held id in one step.
_DROPPED_BITS = 10


def summary_of(ids: Any) -> IdSummary:
    """Return the range and the CRC-32s of ids, whatever their letter case or leading zeros."""
    if ids is None or ids.null_count == len(ids):
        return IdSummary("", "", b"")
    plain = pc.utf8_ltrim(pc.utf8_lower(ids.drop_null()), "0")
    ends = pc.min_max(pc.utf8_lpad(plain, _WIDTH)).as_py()
    hashes = np.fromiter(map(zlib.crc32, plain.cast(pa.large_binary()).to_pylist()), "<u4")
    return IdSummary(ends["min"], ends["max"], np.sort(hashes).tobytes())


def batches_with(store: Store, ids: IdSummary) -> list[str]:
    """Return the name of every batch that has one of these ids, and rarely of another."""
    wanted, found, table = np.frombuffer(ids.hashes, "<u4"), [], None
    for name, content in store.hashes_between(ids.low, ids.high) if len(wanted) else ():
        if table is None:
            table = np.zeros(1 << (32 - _DROPPED_BITS), bool)
            table[wanted >> _DROPPED_BITS] = True
        held = np.frombuffer(content, "<u4")
        held = held[table.take(held >> _DROPPED_BITS)]
        if (wanted.take(np.searchsorted(wanted, held), mode="clip") == held).any():
            found.append(name)
    return found
