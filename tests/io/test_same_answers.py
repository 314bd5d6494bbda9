"""The export, `apply`, `measure`, `predict_proba` and the NumPy lines agree with each other."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from transcal_core import (
    Calibrator,
    InputError,
    ShiftData,
    analyse,
    calibrate,
    ece,
    load_calibrator,
)
from transcal_core.data.schema import Schema
from transcal_core.io.writers import probabilities_file
from transcal_core.methods.table import METHODS
from transcal_core.methods.transforms import Temperature
from transcal_core.views.snippet import numpy_snippet


def rounded(draw, classes):
    """Probabilities to two decimals, many of them 0; three on the validation rows."""
    (val, val_labels), (target, labels) = draw(400, classes), draw(500, classes, 1, signal=1.2)
    names = [f"c{at}" for at in range(classes)]
    shares = softmax(target, axis=1).round(2)
    data = ShiftData.from_arrays(
        source_val_logits=softmax(val, axis=1).round(3),
        source_val_labels=val_labels,
        target_logits=shares,
        target_labels=labels,
        class_names=names,
    )
    return data, pd.DataFrame(shares, columns=[f"prob_{name}" for name in names])


def exported(calibrator, data):
    return pd.read_parquet(io.BytesIO(probabilities_file(calibrator, data, "parquet")))


def write(frame, name):
    frame.to_csv(name, index=False) if name.endswith(".csv") else frame.to_parquet(name)
    return name


@pytest.mark.parametrize("classes", [2, 3])
def test_rounded_probabilities_give_one_answer_for_every_method(command, draw, classes):
    data, frame = rounded(draw, classes)
    kinds = set()
    for method in METHODS:
        try:
            calibrate(data, method).save("c.json")
        except InputError:
            continue
        calibrator, lines = load_calibrator("c.json"), {}
        kinds.add(json.loads(calibrator.to_json())["transform"]["kind"])
        table = exported(calibrator, data)
        exec(numpy_snippet(calibrator), lines)
        with np.errstate(divide="ignore"):
            logarithms = np.log(frame.to_numpy())
        answers = [lines["calibrated_probabilities"](logarithms)]
        answers.append(
            np.vstack([calibrator.predict_proba(frame[at : at + 50]) for at in range(0, 500, 50)])
        )
        for source in ("s.csv", "s.parquet"):
            command("apply", write(frame, source), "-o", "o.parquet")
            pd.testing.assert_frame_equal(pd.read_parquet("o.parquet"), table)
        for answer in answers:
            np.testing.assert_allclose(answer, table[frame.columns], atol=1e-9, err_msg=method)
    assert kinds >= {"temperature", "vector", "matrix"}
    assert classes > 2 or kinds >= {"beta", "isotonic"}


def test_a_lone_row_that_is_certain_stays_confident(draw):
    calibrator = calibrate(rounded(draw, 2)[0], "none")
    assert calibrator.predict_proba([[1.0, 0.0]])[0, 0] > 0.999


@pytest.mark.parametrize("source", ["s.csv", "s.parquet"])
@pytest.mark.parametrize("positive", ["c0", "c1"])
def test_a_saved_threshold_flags_the_rows_that_the_raw_scores_did(command, draw, source, positive):
    data, frame = rounded(draw, 2)
    analysis = analyse(data, "temperature", positive_class=positive, decision_threshold=0.15)
    analysis.calibrator.save("c.json")
    flagged = frame[f"prob_{positive}"] >= 0.15
    write(frame.assign(label=data.target_labels), source)
    assert "resemble" not in command("apply", source, "-o", "o.parquet").err
    table = pd.read_parquet("o.parquet")
    pd.testing.assert_frame_equal(table, exported(analysis.calibrator, data))
    assert list(table["prediction"] == positive) == list(flagged)
    assert list(table[f"prob_{positive}"] >= 0.15) != list(flagged)
    assert list(table["confidence"][flagged]) == list(table[f"prob_{positive}"][flagged])
    measured = json.loads(command("measure", source, "--json").out)
    for when in ("before", "after"):
        assert measured[when]["accuracy"] == pytest.approx(analysis.metrics["accuracy"].value)
        assert measured[when]["ece"] == pytest.approx(analysis.metrics[f"ece_{when}"].value)


@pytest.mark.parametrize("method", ["temperature", "vector", "mc-dropout"])
def test_measure_takes_a_whole_data_set(command, pets, method):
    calibrator = calibrate(pets, method)
    calibrator.save("c.json")
    labels = np.where(np.arange(900) < 100, -1, pets.target_labels)
    data = replace(pets, target_labels=labels)
    arrays = {key: value for key, value in vars(data).items() if isinstance(value, np.ndarray)}
    np.savez("data.npz", **arrays, class_names=pets.class_names)
    measured = json.loads(command("measure", "data.npz", "--json").out)
    before, after = softmax(pets.target_logits, axis=1), calibrator.target_probabilities(pets)
    assert measured["before"]["ece"] == pytest.approx(ece(before[100:], labels[100:]))
    assert measured["after"]["ece"] == pytest.approx(ece(after[100:], labels[100:]))
    np.savez("data.npz", target_logits=pets.target_logits, target_labels=labels[1:])
    with pytest.raises(InputError, match="899"):
        command("measure", "data.npz")


@pytest.mark.parametrize(
    ("classes", "by_name"),
    [(("1", "2", "other"), True), (("101", "x", "7"), True), (("101", "x", "7"), False)],
)
def test_measure_reads_labels_where_some_classes_are_numbers(command, draw, classes, by_name):
    logits, labels = draw(200)
    Calibrator("manual", Temperature(2.0), Schema(classes)).save("c.json")
    frame = pd.DataFrame(logits, columns=[f"logit_{name}" for name in classes])
    write(frame.assign(label=np.array(classes)[labels] if by_name else labels), "s.parquet")
    measured = json.loads(command("measure", "s.parquet", "--json").out)
    assert measured["before"]["accuracy"] == np.mean(logits.argmax(axis=1) == labels)


@pytest.mark.parametrize("threshold", [1e-5, 0.99999, 1.0])
def test_a_threshold_beyond_the_rounding_still_tells_certain_rows(draw, threshold):
    data, frame = rounded(draw, 2)
    calibrator = calibrate(data, "temperature", decision_threshold=threshold)
    flagged = exported(calibrator, data)["prediction"] == "c1"
    assert list(flagged) == list(frame["prob_c1"] >= threshold) and 0 < flagged.mean() < 1
