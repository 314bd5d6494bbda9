"""The measures before and after calibration, on a file of scores and labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce

from transcal_core.base.errors import InputError, role_option
from transcal_core.base.metrics import Measures
from transcal_core.base.notices import Notice
from transcal_core.base.softmax import softmax
from transcal_core.data import UNKNOWN_LABEL
from transcal_core.data.split import Split
from transcal_core.io.measure_sums import MeasureSums
from transcal_core.io.options import ReadOptions
from transcal_core.io.parquet_log.workers import workers_at
from transcal_core.io.readers.failures import enough_memory
from transcal_core.io.readers.storage import Location
from transcal_core.io.target_rows import TargetPiece, open_target
from transcal_core.methods.calibrator import Calibrator

Pair = tuple[MeasureSums, MeasureSums] | None
"""The sums before and after calibration; None for rows without a label."""


@dataclass(frozen=True)
class Measured:
    before: Measures
    after: Measures
    notices: tuple[Notice, ...]


def measure_file(
    calibrator: Calibrator, scores: Location, options: ReadOptions, scheduler: str | None = None
) -> Measured:
    """Measure the target rows whose label is known."""
    with workers_at(scheduler) as workers, enough_memory(str(scores)):
        target = open_target(scores, calibrator, options, workers, labels=True)
        if not target.has_labels:
            option = role_option("COLUMN", "labels")
            raise InputError(
                f"{scores} has no labels to measure with. Add a label column, or name one with "
                f"{option}.",
                option,
            )
        total = _total(workers.map(partial(_piece_sums, calibrator), target.pieces, "Measuring"))
    if total is None:
        raise InputError(f"Every label in {scores} is unknown. Give rows that have labels.")
    (before, after), notices = (sums.measures() for sums in total), target.notices
    if unknown := target.rows - before.rows:
        message = (
            f"{unknown:,} labels are unknown; the measures use the other {before.rows:,} rows."
        )
        notices += (Notice("unknown-target-labels", message, level="info"),)
    return Measured(before, after, notices)


def _total(pairs: Iterable[Pair]) -> Pair:
    return reduce(_added, pairs, None)


def _added(total: Pair, pair: Pair) -> Pair:
    return (total[0] + pair[0], total[1] + pair[1]) if total and pair else total or pair


def _piece_sums(calibrator: Calibrator, piece: TargetPiece) -> Pair:
    return _total(_sums(calibrator, rows) for rows, _ in piece.batches())


def _sums(calibrator: Calibrator, rows: Split) -> Pair:
    if rows.labels is None or not (known := rows.labels != UNKNOWN_LABEL).any():
        return None
    labels = rows.labels[known]
    rows = rows.take(known)
    after = calibrator.probabilities(rows)
    # The model decides at its own threshold before calibration too.
    own = replace(calibrator, method="none").decide(rows.logits)
    return (
        MeasureSums.of(softmax(rows.logits), labels, own),
        MeasureSums.of(after, labels, calibrator.decide(rows.logits, after)),
    )
