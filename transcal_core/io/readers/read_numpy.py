""".npy and .npz. Headers are checked against sizes and limits first; pickles are never loaded."""

import io
import math
import warnings
import zipfile
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from transcal_core.base.errors import InputError
from transcal_core.data.user_array import UserArray, as_user_array, printable
from transcal_core.io.readers.contents import Array
from transcal_core.io.readers.failures import reading
from transcal_core.io.readers.file import File
from transcal_core.io.readers.limits import Budget
from transcal_core.io.readers.sources import members

# NumPy saves the bfloat16 of JAX and ml_dtypes as two untyped bytes.
BFLOAT16 = "V2"
_LONGEST_HEADER = 1 << 14


def from_bfloat16(values: NDArray[Any]) -> NDArray[Any]:
    """Widen bfloat16, which is the upper half of a float32. Other types stay as they are."""
    if values.dtype != np.dtype(BFLOAT16):
        return values
    return (values.view("<u2").astype(np.uint32) << 16).view(np.float32)


def read_npy(file: File, budget: Budget, name: str = "") -> Array:
    with reading(file.name), warnings.catch_warnings(action="ignore"):
        head = io.BytesIO(file.head(_LONGEST_HEADER))
        first = npy.read_magic(head) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(head)
    budget.take(shape, dtype.itemsize, file.name)
    needed, held = math.prod(shape) * dtype.itemsize, file.size - head.tell()
    if not dtype.hasobject and needed != held:
        raise InputError(
            f"{file.name} is damaged or cut short: its shape {shape} needs {needed:,} bytes and it "
            f"has {held:,}. Export or copy it again."
        )

    def read() -> UserArray:
        if dtype.hasobject:
            raise InputError(
                f"{file.name} holds Python objects, stored as a pickle, which is never loaded. "
                "Save numbers with numpy.asarray(values.tolist()), text with "
                'numpy.asarray(values, dtype=str), and a dict with numpy.savez("x.npz", **values).'
            )
        with reading(file.name), file.open() as stream, warnings.catch_warnings(action="ignore"):
            values = npy.read_array(stream, allow_pickle=False)
            values = values.astype(dtype.newbyteorder("="), copy=False)
            if dtype.kind == "U" and values.ravel().view(np.uint32).max(initial=0) > 0x10FFFF:
                raise ValueError("its text is not Unicode")
            return as_user_array(from_bfloat16(values), file.name)

    return Array(name, shape, read)


def read_npz(file: File, budget: Budget, stack: ExitStack) -> list[Array]:
    archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(file.seekable(budget))))
    arrays = []
    for info in members(archive, file.name, budget):
        name = printable(info.filename)
        if not name.endswith(".npy"):
            raise InputError(
                f"{file.name} is a zip archive that holds {name}, not NumPy arrays alone. If it "
                "holds data files, give it the suffix .zip."
            )
        where = f"{file.name}, array {name[:-4]}"
        member = File(where, info.file_size, partial(archive.open, info))
        arrays.append(read_npy(member, budget, name[:-4]))
        budget.take_unpacked(info.file_size, min(info.compress_size, file.size), where, binary=True)
    return arrays
