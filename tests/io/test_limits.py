"""Declared and unpacked sizes are refused before they are allocated."""

import gzip
import io
import json
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from transcal_core import InputError, load
from transcal_core.io.readers.limits import Budget
from transcal_core.io.readers.sources import Upload

MAX_GB = 0.004
ZEROS = pa.table({"logit": np.zeros(2_000_000)})


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def npy(shape, descr="<f8"):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    return written(lambda buffer: np.lib.format.write_array_header_1_0(buffer, header))


def zipped(name, content):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)

    return written(write)


def safetensors(shape):
    entry = {"dtype": "F32", "shape": shape, "data_offsets": [0, 0]}
    header = json.dumps({"target_logits": entry}).encode()
    return len(header).to_bytes(8, "little") + header


def far_cells():
    book = openpyxl.Workbook()
    for row in range(1, 50):
        book.active.cell(row, 16_384, 1)
    return written(book.save)


def arrow(table):
    def write(buffer):
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_file(buffer, table.schema, options=options) as writer:
            writer.write_table(table)

    return written(write)


def repeated_text():
    return pa.table({"id": pa.DictionaryArray.from_arrays(np.zeros(9_000, "i4"), ["x" * 9_000])})


BOMBS = {
    "rows.npy": lambda: npy((10**9, 1000)),
    "empty-axis.npy": lambda: npy((10**15, 0)),
    "long-text.npy": lambda: npy((10,), "<U100000000"),
    "rows.npz": lambda: zipped("target_logits.npy", npy((10**9, 1000))),
    "zeros.npz": lambda: zipped("target_logits.npy", npy((200_000, 2)) + bytes(3_200_000)),
    "rows.csv.gz": lambda: gzip.compress(b"0,0\n" * 8_000_000, 1),
    "rows.zip": lambda: zipped("a.csv", b"0,0\n" * 8_000_000),
    "lines.csv": lambda: b"logit\n" + b"\n" * 1_000_000,
    "columns.csv": lambda: b"," * 300_000 + b"\n",
    "rows.parquet": lambda: written(lambda buffer: pq.write_table(ZEROS, buffer)),
    "text.parquet": lambda: written(lambda buffer: pq.write_table(repeated_text(), buffer)),
    "nested.parquet": lambda: written(
        lambda buffer: pq.write_table(
            pa.table({"tags": pa.ListArray.from_arrays([0, 9000], repeated_text()["id"].chunk(0))}),
            buffer,
            store_schema=False,
        )
    ),
    "list.parquet": lambda: written(
        lambda buffer: pq.write_table(pa.table({"logits": [np.zeros(2_000_000)]}), buffer)
    ),
    "rows.arrow": lambda: arrow(ZEROS),
    "text.arrow": lambda: arrow(repeated_text()),
    "nulls.arrow": lambda: arrow(pa.table({"logit": pa.nulls(2_000_000)})),
    "cells.xlsx": far_cells,
}


@pytest.mark.parametrize("name", BOMBS)
def test_bombs_are_refused_in_little_memory(name):
    upload = Upload(name, BOMBS[name]())
    # The first refusal imports the reader, which would count as memory.
    for traced in (False, True):
        if traced:
            tracemalloc.start()
        try:
            with pytest.raises(InputError, match=f"{name}.* is too large.*--max-gb"):
                load(upload, max_gb=MAX_GB)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < 8e6


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("target_logits.npy", npy((1000, 1000))),
        ("target_logits.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff"),
        ("a.safetensors", safetensors([10**9, 1000])),
        ("a.safetensors", b"\xff" * 8 + b"{}"),
    ],
    ids=range(4),
)
def test_headers_that_promise_more_than_the_file_holds(name, content):
    with pytest.raises(InputError, match="damaged or cut short"):
        load(Upload(name, content))


def test_endless_blank_lines():
    with pytest.raises(InputError, match="blank lines"):
        load(Upload("a.csv", b"logit\n" + b"\n" * 4_000_000))


def test_the_stated_size_fits_in_double_precision(monkeypatch):
    monkeypatch.delenv("TRANSCAL_MAX_GB", raising=False)
    budget = Budget()
    for shape in [(50_000, 1000), (50_000, 2048), (50_000,)] * 3:
        budget.take(shape, 8, "array")
    with pytest.raises(InputError):
        budget.take((50_000, 2048), 8, "one more")


def test_the_setting_moves_the_limit(inputs, monkeypatch):
    monkeypatch.setenv("TRANSCAL_MAX_GB", "0.00001")
    with pytest.raises(InputError, match="TRANSCAL_MAX_GB"):
        load(inputs / "clean.npz")
    assert load(inputs / "clean.npz", max_gb=1).n_classes == 3
    monkeypatch.setenv("TRANSCAL_MAX_GB", "lots")
    with pytest.raises(InputError, match="positive number"):
        load(inputs / "clean.npz")


@pytest.mark.parametrize("rows", [1, 200])
def test_a_long_line_is_over_the_limit_and_not_damaged(rows):
    text = b"logit,note\n" + b"1.5,a\n" * rows + b"2.5," + b"x" * 17_000_000 + b"\n1.5,a\n"
    with pytest.raises(InputError, match="over the limit of 16 MB"):
        load(Upload("a.csv", text))
