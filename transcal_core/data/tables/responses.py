"""A language model's logged responses become plain columns, before any column has a role.

Likeliest first tokens become the map `COLUMN.top_logprobs`. A response without them becomes
`COLUMN.prediction` and `COLUMN.logprob`, and a harness's choices `COLUMN.logits`.
"""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from transcal_core.data.tables.cells import is_text
from transcal_core.data.user_array import number

TOP_LOGPROBS = "top_logprobs"
_HARNESS = "filtered_resps"
_BATCH_ROWS, _TELLING_ROWS = 2048, 50
_MAP = pa.map_(pa.string(), pa.float64())

Columns = list[tuple[str, Any]]
Pairs = list[tuple[str, float]]


def response_columns(columns: Columns) -> Columns:
    """Return the columns, with each one of responses replaced."""
    return [pair for each in _joined(columns) for pair in _replaced(*each)]


def is_tokens(header: str, column: Any) -> bool:
    return header.endswith(TOP_LOGPROBS) and column.type == _MAP


def _joined(columns: Columns) -> Columns:
    """Make one column of a list of tokens and the list of their log-probabilities beside it."""
    named = dict(columns)
    tokens, logs = named.get("top_tokens"), named.get(TOP_LOGPROBS)
    if tokens is None or logs is None:
        return columns
    rows = [
        list(zip(first or (), second or (), strict=False))
        if len(first or ()) == len(second or ())
        else None
        for first, second in zip(_values(tokens), _values(logs), strict=True)
    ]
    joined = pa.chunked_array([pa.array(map(_pairs, rows), _MAP)])
    return [(h, joined if h == TOP_LOGPROBS else c) for h, c in columns if h != "top_tokens"]


def _replaced(header: str, column: Any) -> Columns:
    if header == _HARNESS:
        return _harness(header, column)
    if not _may_hold_tokens(header, column):
        return [(header, column)]
    named, some = header.endswith(TOP_LOGPROBS), list(_values(column[:_TELLING_ROWS]))
    plain = named or all(map(_are_alternatives, some))
    first = [_generated(each, plain) for each in some]
    if not any(first):
        return [(header, column)]
    every = (_generated(each, plain) for each in _values(column))
    if any(len(tokens[0][2]) > 1 for tokens in first if tokens):
        top = pa.array((tokens[0][2] if tokens else None for tokens in every), _MAP)
        return [(header if named else f"{header}.{TOP_LOGPROBS}", pa.chunked_array([top]))]
    answers = [
        ("".join(each[0] for each in tokens), sum(each[1] for each in tokens) if tokens else None)
        for tokens in every
    ]
    texts, logs = (pa.chunked_array([list(each)]) for each in zip(*answers, strict=True))
    return [(f"{header}.prediction", texts), (f"{header}.logprob", logs)]


def _may_hold_tokens(header: str, column: Any) -> bool:
    if is_text(column.type):
        first = str(column[:1].to_pylist()).casefold()
        return first[2:3] in ("[", "{") and "logprob" in f"{header} {first}".casefold()
    described = f"{header} {column.type}".casefold()
    of_classes = pa.types.is_map(column.type) and not header.endswith(TOP_LOGPROBS)
    return bool(column.type.num_fields) and "logprob" in described and not of_classes


def _are_alternatives(value: Any) -> bool:
    """Say whether a list holds rivals for one position, and not the tokens of one answer."""
    pairs = _pairs(value) if isinstance(value, list) else None
    if not pairs or TOP_LOGPROBS in value[0]:
        return False
    return sum(math.exp(min(log, 0)) for _, log in pairs) <= 1.01


def _values(column: Any) -> Iterator[Any]:
    """Yield a column's cells, a batch at a time. Text is read as JSON where it is."""
    for start in range(0, len(column), _BATCH_ROWS):
        for cell in column[start : start + _BATCH_ROWS].to_pylist():
            if isinstance(cell, str):
                with suppress(ValueError, RecursionError):
                    cell = json.loads(cell)
            yield cell


def _generated(value: Any, plain: bool) -> list[tuple[str, float, Pairs]]:
    """Return the first choice's tokens, each with its log-probability and its alternatives.

    With `plain`, a list of tokens is the alternatives for the first position.
    """
    if isinstance(value, dict) and "token_logprobs" in value:
        tops = value.get(TOP_LOGPROBS) or [None]
        own = _pairs(
            list(zip(value.get("tokens") or (), value["token_logprobs"] or (), strict=False))
        )
        return [(*pair, _pairs(tops[0]) or []) for pair in own or ()]
    pairs = _pairs(value) if plain or isinstance(value, list) else None
    if pairs and plain:
        return [(*max(pairs, key=lambda pair: pair[1]), pairs)]
    if pairs and isinstance(value[0], dict):
        return [(*pair, _pairs(value[0].get(TOP_LOGPROBS)) or []) for pair in pairs]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return next(filter(None, (_generated(each, plain) for each in inner)), [])


def _pairs(value: Any) -> Pairs | None:
    """Read tokens with their log-probabilities: as records, as pairs or as one mapping."""
    if isinstance(value, dict):
        value = [(token, log) for token, log in value.items() if log is not None]
    if not isinstance(value, list):
        return None
    pairs = []
    for item in value:
        item = (item.get("token"), item.get("logprob")) if isinstance(item, dict) else item
        if not isinstance(item, list | tuple) or len(item) != 2 or not isinstance(item[0], str):
            return None
        if (log := number(item[1])) is None:
            return None
        pairs.append((item[0], log))
    return pairs


def _harness(header: str, column: Any) -> Columns:
    """Read each choice's log-likelihood. A row with fewer choices cannot have the others."""
    try:
        rows = [[float(log) for log, _ in choices] for choices in _values(column)]
    except (TypeError, ValueError):
        return [(header, column)]
    width = max(map(len, rows))
    padded = [row + [-math.inf] * (width - len(row)) for row in rows]
    return [(f"{header}.logits", pa.chunked_array([padded]))] if width > 1 else [(header, column)]
