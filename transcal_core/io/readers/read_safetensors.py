""".safetensors."""

import json
from functools import partial
from typing import Any

import numpy as np

from transcal_core.base.errors import InputError
from transcal_core.data.user_array import UserArray, as_user_array, printable, quoted
from transcal_core.io.readers.contents import Array
from transcal_core.io.readers.file import File
from transcal_core.io.readers.limits import Budget
from transcal_core.io.readers.read_numpy import BFLOAT16, from_bfloat16

_DTYPES = {"BF16": BFLOAT16, "BOOL": "u1", "F16": "<f2", "F32": "<f4", "F64": "<f8"} | {
    f"{letter}{8 * size}": f"<{letter.lower()}{size}" for letter in "IU" for size in (1, 2, 4, 8)
}


def read_safetensors(file: File, budget: Budget) -> list[Array]:
    from safetensors import deserialize

    budget.take((file.size // 4,), 4, file.name)
    content = file.head(file.size)
    tensors = sorted(deserialize(content), key=lambda pair: pair[0])  # type: ignore[no-untyped-call]
    budget.count_entries(len(tensors), file.name)
    arrays = []
    for key, tensor in tensors:
        where = f"{file.name}, array {printable(key)}"
        arrays.append(Array(printable(key), tuple(tensor["shape"]), partial(_read, tensor, where)))
    # The format has no text, so names travel in its metadata, which `deserialize` leaves out.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    if listing := (header.get("__metadata__") or {}).get("class_names"):
        names = as_user_array(json.loads(listing), f"{file.name}, class_names")
        arrays.append(Array("class_names", names.values.shape, lambda: names))
    return arrays


def _read(tensor: dict[str, Any], where: str) -> UserArray:
    if tensor["dtype"] not in _DTYPES:
        raise InputError(f"{where} has the type {quoted(tensor['dtype'])}. Save it as float32.")
    values = np.frombuffer(tensor["data"], _DTYPES[tensor["dtype"]]).reshape(tensor["shape"])
    return as_user_array(from_bfloat16(values), where)
