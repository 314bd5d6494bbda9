"""`load` of a million rows, against a bare library's read of the same file."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.result import Result
from transcal_core import load

_ROWS, _CLASSES, _REPEATS = 1_000_000, 10, 3


def measure() -> list[Result]:
    rng = np.random.default_rng(0)
    logits = 4 * rng.standard_normal((_ROWS, _CLASSES))
    frame = pd.DataFrame(logits, columns=[f"logit_{k}" for k in range(_CLASSES)]).assign(
        id=np.arange(_ROWS),
        split=np.where(np.arange(_ROWS) < _ROWS // 10, "val", "target"),
        label=(logits + rng.gumbel(size=logits.shape)).argmax(axis=1),
    )
    formats = {
        "CSV": ("csv", partial(frame.to_csv, index=False), pd.read_csv),
        "Parquet": ("parquet", frame.to_parquet, pd.read_parquet),
    }
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for title, (suffix, write, read) in formats.items():
            write(path := Path(folder, f"rows.{suffix}"))
            bare, ours = (
                min(timeit.repeat(partial(each, path), number=1, repeat=_REPEATS))
                for each in (read, load)
            )
            results.append(
                Result(
                    f"`load`, {_ROWS:,} rows × {_CLASSES} classes, {title}",
                    f"pandas.{read.__name__}: {bare:.2f} s",
                    f"{ours:.2f} s, {ours / bare:.2f}×",
                    "within 2×",
                    ours <= 2 * bare,
                )
            )
    return results
