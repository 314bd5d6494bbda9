"""`transcal apply` on Parquet, against reading and writing the same file with pyarrow.

Each run is a fresh process, timed from start to exit. Run alone: python -m benchmarks.speed.apply
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.speed.result import Result
from transcal_core import Calibrator
from transcal_core.data.schema import Schema
from transcal_core.methods.transforms import Temperature

CLASSES = 10
_GROUP_ROWS = 1_000_000
_REPEATS = 2
# Allocators and the file's footer add a little; a copy of the rows would add a multiple.
_LEVEL_MEMORY = 1.25

_COPY = "import pyarrow.parquet as pq; pq.write_table(pq.read_table(sys.argv[1]), sys.argv[2])"
_APPLY = "from transcal_core.cli import main; assert not main(['apply', *sys.argv[1:]])"
# On Linux, ru_maxrss starts from the parent's size, and VmHWM does not.
_PRINT_PEAK = """
if sys.platform == "linux":
    print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024)
else:
    import resource
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def measure(quick: bool) -> list[Result]:
    rows = 2_000_000 if quick else 10_000_000
    results = []
    with tempfile.TemporaryDirectory() as name:
        calibrator, scores = Path(name, "calibrator.json"), Path(name, "scores.parquet")
        output = Path(name, "out.parquet")
        Calibrator("manual", Temperature(2.0), Schema(tuple(map(str, range(CLASSES))))).save(
            calibrator
        )
        command = (_APPLY, calibrator, scores, "-o", output)
        for layout in ("wide", "list"):
            _write_scores(scores, rows // 5, layout)
            _, small_peak = _run(*command)
            _write_scores(scores, rows, layout)
            runs = [(_run(_COPY, scores, output), _run(*command)) for _ in range(_REPEATS)]
            copy_seconds = min(copy[0] for copy, _ in runs)
            seconds, peak = min(ours[0] for _, ours in runs), max(ours[1] for _, ours in runs)
            what = f"`transcal apply`, {rows:,} rows × {CLASSES} classes, {layout} Parquet"
            results += [
                Result(
                    f"{what}: time",
                    f"pyarrow read and write: {copy_seconds:.1f} s",
                    f"{seconds:.1f} s, {seconds / copy_seconds:.2f}×",
                    "within 2×",
                    seconds <= 2 * copy_seconds,
                ),
                Result(
                    f"{what}: peak memory",
                    f"a fifth of the rows: {small_peak / 1e6:.0f} MB",
                    f"{peak / 1e6:.0f} MB, {peak / small_peak:.2f}×",
                    f"level (within {_LEVEL_MEMORY}×)",
                    peak <= _LEVEL_MEMORY * small_peak,
                ),
            ]
        text_rows = 150_000 if quick else 300_000
        peaks = []
        for count in (text_rows // 5, text_rows):
            _write_texts(scores, count)
            peaks.append(_run(*command)[1])
        results.append(
            Result(
                f"`transcal apply`, {text_rows:,} rows with 8 kB of text each: peak memory",
                f"a fifth of the rows: {peaks[0] / 1e6:.0f} MB",
                f"{peaks[1] / 1e6:.0f} MB, {peaks[1] / peaks[0]:.2f}×",
                f"level (within {_LEVEL_MEMORY}×)",
                peaks[1] <= _LEVEL_MEMORY * peaks[0],
            )
        )
    return results


def _write_texts(path: Path, rows: int) -> None:
    """Write one row group in which a few long texts repeat, so that its footer hides their size."""
    logits = np.random.default_rng(0).standard_normal((CLASSES, rows))
    texts = pa.DictionaryArray.from_arrays(np.arange(rows) % 3, [each * 8000 for each in "abc"])
    table = pa.table({"text": texts} | {f"logit_{k}": logits[k] for k in range(CLASSES)})
    pq.write_table(table, path, store_schema=False)


def _write_scores(path: Path, rows: int, layout: str) -> None:
    """Write an id and float32 logits, with pyarrow's default settings."""
    rng = np.random.default_rng(0)

    def group(start: int) -> pa.Table:
        ids = np.arange(start, min(rows, start + _GROUP_ROWS))
        logits = 4 * rng.standard_normal((len(ids), CLASSES), dtype=np.float32)
        if layout == "wide":
            return pa.table({"id": ids} | {f"logit_{k}": logits[:, k] for k in range(CLASSES)})
        offsets = np.arange(len(ids) + 1, dtype=np.int32) * CLASSES
        return pa.table({"id": ids, "logits": pa.ListArray.from_arrays(offsets, logits.ravel())})

    first = group(0)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for start in range(_GROUP_ROWS, rows, _GROUP_ROWS):
            writer.write_table(group(start))


def _run(code: str, *arguments: str | Path) -> tuple[float, int]:
    """Return a fresh process's seconds and peak bytes. Its last argument is a file to write."""
    Path(arguments[-1]).unlink(missing_ok=True)
    command = [sys.executable, "-c", f"import sys; {code}{_PRINT_PEAK}", *map(str, arguments)]
    start = time.perf_counter()
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    return time.perf_counter() - start, int(finished.stdout.split()[-1])


if __name__ == "__main__":
    for result in measure(quick="--quick" in sys.argv):
        print(f"{result.what}: {result.measured} ({result.baseline}; target {result.target})")
