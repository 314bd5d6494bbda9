"""How often the interval held the truth. `benchmarks.calibration --check` keeps this current."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Coverage:
    """Counts of benchmark tasks, each scored with constants fitted without its family."""

    shifted: int
    held: int
    held_on_logits: int
    tabular: int
    held_on_tabular: int


MEASURED = Coverage(shifted=58, held=50, held_on_logits=52, tabular=22, held_on_tabular=18)

INTERVAL_HELP = (
    "The interval is meant to hold the true accuracy nine times in ten. On kinds of data that did "
    f"not set its width, it did so on {MEASURED.held} of {MEASURED.shifted} networks under shift "
    f"({MEASURED.held_on_logits} with logits alone) and on {MEASURED.held_on_tabular} of "
    f"{MEASURED.tabular} tabular tasks. It cannot see right answers that change while the inputs "
    "stay."
)
