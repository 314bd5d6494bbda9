"""The tables of the calibration benchmark, in Markdown."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from benchmarks.calibration_results import Results
from benchmarks.calibration_tasks import SAMPLE_ROWS, TOLD

_GROUPS = ("Shifted", "Tabular", "Controls", "Self-trained")
_ADVICE = {
    "apply": "Told to apply",
    "harmful_apply": "Of those, ECE rose",
    "apply_and_missed": "Of those, the interval missed",
    "large_gain": "Large gains",
    "large_gain_applied": "Of those, told to apply",
    "label_first": "Told to label",
}
# Bands of the label-free estimate's error.
_BANDS = {"Under 5": 0.0, "5 to 12": 0.05, "Over 12": 0.12}
_SUMMARY = {
    "ece": "ECE",
    "error": "Accuracy error",
    "covered": "Coverage",
    "width": "Width",
    "interval_score": "Interval score",
}
_DIAGRAM = {
    "bin_error": "Error a bin",
    "in_band": "Rows in the band",
    "band_width": "Band width",
    "ece_measured": "ECE, measured",
    "ece_estimated": "Estimated",
    "ece_error": "Its error",
    "ece_in_range": "In its range",
}


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table under a heading; floats are fractions, shown in percent."""

    def cell(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return "" if pd.isna(value) else f"{100 * value:.1f}"

    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(map(cell, line))} |\n" for line in lines)


def report(results: Results) -> Iterator[str]:
    """Yield the tables."""
    auto = results.variants["Default"]
    names = [name for name in _GROUPS if results.size(name)]
    groups = {name: results.group == name for name in names}
    yield _summary("`auto`, each family left out", {g: auto[rows] for g, rows in groups.items()})

    advised = {name: auto[rows] for name, rows in groups.items()}
    advised["Shifted, told whether self-trained"] = results.variants[TOLD][groups[names[0]]]
    if len(results.fresh):
        advised["Fresh"] = results.fresh
    yield table(
        "The advice without labels",
        ["Tasks", "In all", *_ADVICE.values()],
        (
            [name, len(scores), *(int(scores[key].sum()) for key in _ADVICE)]
            for name, scores in advised.items()
        ),
    )
    labelled = results.variants[f"{SAMPLE_ROWS} target labels"]
    band = pd.cut(auto.error, [*_BANDS.values(), 1.0], right=False, labels=list(_BANDS))
    yield table(
        f"The interval with {SAMPLE_ROWS} labels",
        ["Error without labels", "Tasks", "Coverage", "Width"],
        (
            [name, len(scores), scores.covered.mean(), scores.width.mean()]
            for name, scores in [*labelled.groupby(band, observed=True), ("All", labelled)]
        ),
    )

    # A method that runs on only some tasks would have a mean that compares with nothing.
    methods = results.methods.dropna(axis=1)
    means = pd.DataFrame({name: methods[rows].mean() for name, rows in groups.items()})
    yield table(
        "Mean target ECE of each method",
        ["Method", *groups],
        ([f"`{name}`", *row] for name, row in means.sort_values(names[0]).iterrows()),
    )
    yield table(
        "The estimated diagram and ECE",
        ["Tasks", *_DIAGRAM.values()],
        (
            [f"{name}, {when}", *(auto[rows][f"{score}_{when}"].mean() for score in _DIAGRAM)]
            for name, rows in groups.items()
            for when in ("before", "after")
        ),
    )
    yield _summary(
        "With less or more to go on",
        {
            f"{name}: {variant[0].lower()}{variant[1:]}": scores[rows]
            for name, rows in groups.items()
            for variant, scores in results.variants.items()
            if variant not in ("Default", TOLD) and name in _GROUPS[:2]
        },
    )
    if len(results.fresh):
        families = results.fresh.groupby(lambda name: name.split("_")[0])
        yield _summary("Fresh tasks", {f"`{family}`": scores for family, scores in families})

    errors = results.estimates
    yield table(
        "Each estimate of accuracy alone",
        ["Estimate", *(f"Error, {name.lower()}" for name in groups), f"Bias, {names[0].lower()}"],
        (
            [
                title,
                *(error[rows].abs().mean() for rows in groups.values()),
                error[groups[names[0]]].mean(),
            ]
            for title, error in errors.dropna(axis=1).items()
        ),
    )
    failed = auto[(auto.harmed == 1) | (auto.covered == 0)]
    yield table(
        "Tasks that `auto` harms, or whose interval misses",
        ["Task", "Accuracy", "Estimate", "From", "To", "ECE above `temperature`", "Told to label"],
        (
            [
                f"`{name}`",
                *row[["accuracy", "estimate", "low", "high", "excess"]],
                "yes" if row.label_first else "no",
            ]
            for name, row in failed.iterrows()
        ),
    )


def _summary(title: str, settings: dict[str, pd.DataFrame]) -> str:
    return table(
        title,
        ["Tasks", "Harmed", *_SUMMARY.values(), "Brier ratio"],
        (
            [
                name,
                f"{round(scores.harmed.sum(), 1):g} of {len(scores)}",
                *scores[list(_SUMMARY)].mean(),
                f"{scores.brier_rows.mean() / scores.brier_confidence.mean():.2f}",
            ]
            for name, scores in settings.items()
        ),
    )
