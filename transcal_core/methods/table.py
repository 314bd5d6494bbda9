"""The one table of method names."""

from transcal_core.data import ShiftData
from transcal_core.errors import InputError
from transcal_core.methods.base import Method

DEFAULT_METHOD = "auto"

METHODS = {
    "auto": Method(
        "Recommended",
        "Estimates accuracy on the new data in several ways and matches confidence to it.",
        "auto:fit",
    ),
    "transcal": Method(
        "TransCal",
        "Reweights validation rows to resemble the new data, with lower bias and variance.",
        "transcal:fit",
    ),
    "none": Method("Uncalibrated", "The model's own probabilities.", "none:fit"),
    "temperature": Method(
        "Temperature scaling",
        "One temperature, fitted on validation rows. It does not look at the new data.",
        "temperature:fit",
    ),
    "cpcs": Method(
        "CPCS",
        "One temperature, by the Brier score of reweighted validation rows.",
        "cpcs:fit",
    ),
    "transcal-no-bias": Method(
        "TransCal, λ = 1",
        "TransCal without its bias reduction: the weights count in full.",
        "transcal:fit_without_bias_reduction",
    ),
    "transcal-no-variance": Method(
        "TransCal, no control variates",
        "TransCal without its variance reduction.",
        "transcal:fit_without_variance_reduction",
    ),
    "atc": Method(
        "ATC",
        "Matches confidence to the share of new rows above a threshold set on validation rows.",
        "matched:fit_atc",
    ),
    "doc": Method(
        "DoC",
        "Matches confidence to source accuracy plus the change in mean confidence.",
        "matched:fit_doc",
    ),
    "cot": Method(
        "COT",
        "Matches confidence to the cost of moving predictions to the source's class mix.",
        "matched:fit_cot",
    ),
    "vector": Method(
        "Vector scaling",
        "A scale and an offset for each class, fitted on validation rows.",
        "affine:fit_vector",
        changes_predictions=True,
    ),
    "matrix": Method(
        "Matrix scaling",
        "A full linear map of the logits, fitted on validation rows.",
        "affine:fit_matrix",
        changes_predictions=True,
    ),
    "mc-dropout": Method(
        "MC dropout",
        "The mean of the model's probabilities over passes with dropout on.",
        "mc_dropout:fit",
        changes_predictions=True,
    ),
    "oracle": Method(
        "Oracle",
        "The temperature with the lowest ECE on the target's labels: a bound, not a method.",
        "oracle:fit",
    ),
}


def look_up(name: str) -> Method:
    """Return a method's row, or say which names there are."""
    if name not in METHODS:
        raise InputError(f"Unknown method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]


def missing_input(name: str, data: ShiftData) -> str | None:
    """Say what the data lacks for a method, or return None if it lacks nothing."""
    if name == "oracle" and data.target_labels is None:
        return "The oracle needs target labels, and this data has none."
    if name == "mc-dropout" and data.target_dropout_logits is None:
        return (
            "MC dropout needs target_dropout_logits, of shape passes × rows × classes: the "
            "target logits from several forward passes with dropout left on."
        )
    return None


def title_of(name: str) -> str:
    """Return the name that people see. A calibrator outside the table was set by hand."""
    return METHODS[name].title if name in METHODS else "Your choice"
