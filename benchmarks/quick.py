"""A small benchmark that needs no data of yours: `python -m benchmarks.quick`.

It prints each method's mean target ECE, in percent, on the tasks of `calibration_fresh`.
"""

import pandas as pd

from benchmarks.calibration_fresh import arrays_of, tasks
from benchmarks.calibration_report import table
from transcal_core import ShiftData, compare_methods

METHODS = ["none", "temperature", "transcal", "atc", "cot", "auto", "oracle"]


def main() -> None:
    sets = {name: ShiftData.from_arrays(**arrays_of(model, rows)) for name, model, rows in tasks()}
    errors = compare_methods(sets, METHODS)["ece"].unstack()[METHODS]
    families = errors.groupby(lambda name: name.split("_")[0]).mean()
    means = pd.concat([families, errors.mean().to_frame(f"All {len(errors)}").T])
    header = ["Tasks", *(f"`{name}`" for name in METHODS)]
    print(table("Mean target ECE", header, ([name, *row] for name, row in means.iterrows())))


if __name__ == "__main__":
    main()
