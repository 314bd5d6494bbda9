"""Apply a calibrator to a file of new scores."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import pyarrow as pa

from transcal_core.base.errors import InputError
from transcal_core.base.notices import Notice
from transcal_core.io.options import ReadOptions
from transcal_core.io.outputs import whole_output
from transcal_core.io.parquet_log.workers import workers_at
from transcal_core.io.readers.failures import enough_memory
from transcal_core.io.readers.storage import Location, arrow_output
from transcal_core.io.target_rows import TargetPiece, open_target
from transcal_core.io.writers import (
    FileKind,
    apostrophe_notices,
    probabilities_table,
    write_tables,
)
from transcal_core.methods.calibrator import Calibrator
from transcal_core.methods.drift import ScoreSummary, drift_notices

_ACTIVITY = "Applying the calibrator"
_KINDS: dict[str, FileKind] = {".csv": "csv", ".parquet": "parquet", ".pq": "parquet"}

Batch = tuple[pa.Table, ScoreSummary]


@dataclass(frozen=True)
class Applied:
    rows: int
    notices: tuple[Notice, ...]


def apply_to_file(
    calibrator: Calibrator,
    scores: Location,
    output: Location,
    options: ReadOptions,
    scheduler: str | None = None,
) -> Applied:
    """Write calibrated probabilities to a .csv or .parquet file, or to a new folder of parts."""
    kind = _KINDS.get(output.suffix.lower())
    if kind is None and output.suffix:
        raise InputError(
            f"Cannot tell the format of {output}. End its name with .csv or .parquet, or name a "
            "new folder, without a suffix."
        )
    with (
        workers_at(scheduler) as workers,
        whole_output(output, folder=kind is None) as unfinished,
        enough_memory(str(scores)),
    ):
        target = open_target(scores, calibrator, options, workers, labels=False)
        notices = target.notices
        if kind is None:
            width = len(str(len(target.pieces)))
            parts = [
                (piece, unfinished / f"part-{at:0{width}}.parquet")
                for at, piece in enumerate(target.pieces)
            ]
            summaries = workers.map(partial(_write_part, calibrator), parts, _ACTIVITY)
            summary = sum(summaries, next(summaries))
        else:
            # A worker sends a piece whole; here, one batch at a time is enough.
            read = partial(_all_batches if workers.on_cluster else _batches, calibrator)
            batches = chain.from_iterable(workers.map(read, target.pieces, _ACTIVITY))
            summary, changed = _write(batches, unfinished, kind)
            notices += apostrophe_notices(changed, calibrator.class_names_) if kind == "csv" else ()
    if calibrator.reference_:
        notices += drift_notices(calibrator.reference_, summary)
    return Applied(summary.rows, notices)


def _batches(calibrator: Calibrator, piece: TargetPiece) -> Iterable[Batch]:
    for rows, extras in piece.batches():
        probabilities = calibrator.probabilities(rows)
        predictions = calibrator.decide(rows.logits, probabilities)
        table = probabilities_table(calibrator, probabilities, extras, predictions)
        # Drift is counted on the most probable class, which a temperature alone leaves as decided.
        same = calibrator.temperature_ is not None and calibrator.decision_threshold_ is None
        top = predictions if same else probabilities.argmax(axis=1)
        yield table, ScoreSummary.of(probabilities.max(axis=1), top, probabilities.shape[1])


def _all_batches(calibrator: Calibrator, piece: TargetPiece) -> Iterable[Batch]:
    return list(_batches(calibrator, piece))


def _write_part(calibrator: Calibrator, part: tuple[TargetPiece, Location]) -> ScoreSummary:
    piece, location = part
    return _write(_batches(calibrator, piece), location, "parquet")[0]


def _write(
    batches: Iterable[Batch], location: Location, kind: FileKind
) -> tuple[ScoreSummary, Counter[str]]:
    total: list[ScoreSummary] = []

    def tables() -> Iterator[pa.Table]:
        for table, summary in batches:
            total[:] = [sum(total, summary)]
            yield table

    with arrow_output(location) as sink:
        changed = write_tables(tables(), sink, kind)
    return total[0], changed
