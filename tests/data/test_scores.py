import io

import numpy as np
import pandas as pd
import pytest

from tests.support import read_scores
from transcal_core import InputError, ShiftData, calibrate, load
from transcal_core.io.readers.sources import Upload
from transcal_core.io.templates import SNIPPET, template_csv, template_npz


@pytest.fixture
def two(draw):
    """A calibrator of two classes that changes nothing."""
    logits, labels = draw(40, 2)
    arrays = {"source_val_logits": logits, "source_val_labels": labels, "target_logits": logits}
    return calibrate(ShiftData.from_arrays(**arrays, class_names=["9", "10"]), "none")


@pytest.mark.parametrize(
    "scores",
    [np.log([0.25, 3]), [0.2, 0.75], pd.DataFrame({"log_prob": np.log([0.2, 0.75])})],
)
def test_one_column_of_each_kind(two, scores):
    np.testing.assert_allclose(two.predict_proba(scores)[:, 1], [0.2, 0.75])


def test_probabilities_that_do_not_add_up_are_refused_unless_stated(two):
    frame = pd.DataFrame({"prob_9": [0.1], "prob_10": [0.3]})
    with pytest.raises(InputError, match=r"sum to 0.4.*--scores"):
        two.predict_proba(frame)
    np.testing.assert_allclose(two.predict_proba(frame, score_kind="probabilities"), [[0.25, 0.75]])


def test_score_columns_go_by_class_and_prefer_logits(two):
    row = {"id": 1, "prob_9": 0.5, "prob_10": 0.5, "Logit_10": np.log(3), "logit_9": 0}
    frame = pd.DataFrame([row | {"logit_max": 7, "pred": 10}])
    np.testing.assert_allclose(two.predict_proba(frame), [[0.25, 0.75]])


@pytest.mark.parametrize("name", ["clean.csv", "clean.npz", "authors_csv", "authors_npy"])
def test_target_rows_are_read_from_several_splits(inputs, arrays, name):
    np.testing.assert_allclose(read_scores(inputs / name).logits, arrays["target_logits"], 1e-6)


@pytest.mark.parametrize("name", ["new", "val_logits", "predictions"])
def test_a_file_of_scores_alone_may_have_any_name(arrays, name):
    logits = arrays["target_logits"]
    for suffix, write in ((".npy", np.save), (".npz", np.savez), (".csv", np.savetxt)):
        write(buffer := io.BytesIO(), logits)
        scores = read_scores(Upload(name + suffix, buffer.getvalue()))
        np.testing.assert_array_equal(scores.logits, logits)


def test_class_names_and_other_columns():
    line = b'{"id": "007", "label": "b", "logits": {"b": 2, "a": -1}, "site": "x"}\n'
    data = load(Upload("val.jsonl", line), Upload("target.jsonl", line))
    assert (data.target_logits.tolist(), data.class_names) == ([[2, -1]], ("b", "a"))
    assert data.target_columns.to_dict("records") == [{"id": "007", "site": "x"}]


def test_pipeline_scores_go_by_class_whatever_their_order():
    line = '{"scores": [{"label": "%s", "score": 0.75}, {"label": "%s", "score": 0.25}]}\n'
    scores = read_scores(Upload("a.jsonl", (line % ("a", "b") + line % ("b", "a")).encode()))
    np.testing.assert_allclose(np.exp(scores.logits), [[0.75, 0.25], [0.25, 0.75]])


def test_the_templates_hold_the_same_data():
    table, arrays = load(Upload("a.csv", template_csv())), load(Upload("a.npz", template_npz()))
    assert table.digest == arrays.digest
    assert table.notices == arrays.notices == ()


def test_the_snippet_writes_a_file_that_loads(arrays, same, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(SNIPPET, {key.removeprefix("source_"): array for key, array in arrays.items()})
    same(load("outputs.npz"), arrays, without=["train", "target_labels"])
