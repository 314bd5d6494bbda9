"""Check stored JSON against the dataclass that it was written from."""

import json
from collections.abc import Hashable
from functools import cache
from typing import Any, TypeVar, cast

Record = TypeVar("Record")


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    # pydantic takes no configuration for a bare dataclass, so the record goes in a list.
    return TypeAdapter(list[kind], config=ConfigDict(strict=True, allow_inf_nan=False))


def validated(kind: type[Record], value: object) -> Record:
    """Return parsed JSON as `kind`, or raise a ValueError that names the first wrong field."""
    from pydantic import ValidationError

    try:
        record: Record = _adapter(cast("Hashable", kind)).validate_json(json.dumps([value]))[0]
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"][1:]))
        cause = first["msg"].removeprefix("Value error, ")
        raise ValueError(f'"{field}": {cause}' if field else cause) from error
    return record
