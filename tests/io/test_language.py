"""Outputs of language models, in the layouts that their makers document."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support import shifted_arrays
from transcal_core import InputError, ShiftData, calibrate, load, load_calibrator
from transcal_core.analysis.analysis import Analysis
from transcal_core.base.softmax import softmax
from transcal_core.cli import main
from transcal_core.io.readers.sources import Upload

TREES = ["ash", "elm", "oak"]
RNG = np.random.default_rng(0)
SHARES = RNG.dirichlet([1, 1, 1], 60)
LABELS = [TREES[RNG.choice(3, p=row)] for row in SHARES]


def records(tokens):
    return [{"token": token, "logprob": np.log(p), "bytes": [1]} for token, p in tokens.items()]


def spelled(row):
    """The classes hold 0.9, and ash comes in three spellings."""
    ash, elm, oak = 0.9 * row
    return {"ash": ash / 2, " ash": ash / 4, "Ash.": ash / 4, "elm": elm, "oak": oak, "The": 0.05}


def position(tokens):
    return records(tokens)[0] | {"top_logprobs": records(tokens)}


def chat(tokens):
    later = position({".": 0.9, "elm": 0.1})
    return {"choices": [{"message": {}, "logprobs": {"content": [position(tokens), later]}}]}


def logs(tokens):
    return {token: np.log(p) for token, p in tokens.items()}


LAYOUTS = {
    "chat": chat,
    "batch": lambda t: {"custom_id": "a", "response": {"status_code": 200, "body": chat(t)}},
    "responses": lambda t: {
        "output": [{"summary": []}, {"content": [{"logprobs": [position(t)]}]}]
    },
    "completions": lambda t: {
        "choices": [
            {"logprobs": {"tokens": ["a"], "token_logprobs": [-1], "top_logprobs": [logs(t)]}}
        ]
    },
    "records": lambda t: {"top_logprobs": records(t)},
    "other name": lambda t: {"logprobs": records(t)},
    "mapping": lambda t: {"top_logprobs": logs(t)},
    "pairs": lambda t: {"top_logprobs": list(logs(t).items())},
    "two lists": lambda t: {"top_tokens": list(t), "top_logprobs": list(logs(t).values())},
}


def files(rows, labels=LABELS):
    rows = [row | {"label": label} for row, label in zip(rows, labels, strict=True)]
    text = "\n".join(map(json.dumps, rows)).encode()
    return Upload("val.jsonl", text), Upload("target.jsonl", text)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_spellings_add_up_and_other_tokens_are_reported(layout):
    data = load(files([LAYOUTS[layout](spelled(row)) for row in SHARES]))
    assert data.class_names == tuple(TREES)
    np.testing.assert_allclose(softmax(data.target_logits), SHARES, atol=1e-9)
    assert any("5.0%" in str(each) and "'The'" in str(each) for each in data.notices)


@pytest.mark.parametrize("name", ["new.parquet", "new.csv", "new.jsonl"])
def test_a_calibrator_reads_later_responses_from_any_file(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [chat(spelled(row)) for row in SHARES]
    calibrate(load(files(rows)), "none").save("c.json")
    frame = pd.DataFrame({"id": range(60), "choices": [row["choices"] for row in rows]})
    frame.to_json("new.jsonl", orient="records", lines=True, double_precision=15)
    pd.read_json("new.jsonl", lines=True).map(
        lambda cell: [{"logprobs": cell[0]["logprobs"]}] if isinstance(cell, list) else cell
    ).to_parquet("new.parquet")
    frame.assign(choices=frame.choices.map(json.dumps)).to_csv("new.csv", index=False)
    assert main(["apply", "c.json", name, "-o", "out.csv"]) == 0
    np.testing.assert_allclose(pd.read_csv("out.csv").filter(like="prob_"), SHARES, atol=1e-6)
    np.testing.assert_allclose(load_calibrator("c.json").predict_proba(frame), SHARES, atol=1e-9)


def test_a_class_of_several_tokens_is_known_by_its_first_and_later_too(tmp_path):
    def row(p):
        return chat({"pos": p, " negative": 0.98 - p, "n": 0.01, "p": 0.01})

    data = load(files([row(0.7), row(0.2)], ["positive", "negative"]))
    np.testing.assert_allclose(softmax(data.target_logits)[:, 1], np.array([0.7, 0.2]) / 0.98)
    calibrate(data, "none").save(tmp_path / "c.json")
    later = pd.DataFrame([chat({"p": 0.5, "pos": 0.1, "negative": 0.3})])
    assert load_calibrator(tmp_path / "c.json").predict_proba(later)[0, 1] == pytest.approx(0.25)


@pytest.mark.parametrize("classes", [("very good", "very bad"), ("very", "very bad")])
def test_classes_with_one_first_token_are_refused(classes):
    with pytest.raises(InputError, match=r"cannot tell them apart.*a letter or a digit"):
        load(files([chat({"very": 0.8, "The": 0.1})] * 2, classes))


def test_a_class_outside_the_list_is_unlikely_but_possible():
    rows = [chat({"ash": 0.9, "elm": 0.01}), chat({"elm": 0.6, "oak": 0.3})]
    rows.append({"choices": chat({"oak": 0.9, "elm": 0.05, "ash": 1})["choices"]})
    rows[2]["choices"][0]["logprobs"]["content"][0]["top_logprobs"][2]["logprob"] = -9999.0
    shares = softmax(load(files(rows, TREES)).target_logits)
    assert 1e-4 < shares[0, 2] < shares[0, 1]
    assert 1e-4 < shares[2, 0] < shares[2, 1]


def test_a_response_without_its_tokens_is_refused_by_its_line():
    rows = [chat(spelled(row)) for row in SHARES]
    rows[7] = {"choices": [{"message": {}, "logprobs": None}]}
    with pytest.raises(InputError, match="line 8: the response has no top_logprobs"):
        load(files(rows))


def test_a_response_without_alternatives_is_an_answer_with_its_probability():
    def row(*tokens):
        content = [{"token": t, "logprob": np.log(0.5), "top_logprobs": []} for t in tokens]
        return {"choices": [{"logprobs": {"content": content}}]}

    data = load(files([row("a", "sh"), row(" Elm"), row("o", "ak", ".")], TREES))
    assert data.target_logits.argmax(axis=1).tolist() == [0, 1, 2]
    assert data.confidence(data.target_logits).tolist() == [0.25, 0.5, 0.125]


def test_a_harness_log_may_have_fewer_choices_in_some_rows():
    def sample(at, scores):
        choices = [[str(each), "False"] for each in scores]
        return {"doc_id": at, "doc": {"answer": 1, "question": "Why?"}, "target": "1"} | {
            "arguments": {"gen_args_0": {"arg_0": "Why?"}},
            "resps": [[each] for each in choices],
            "filtered_resps": choices,
            "acc": 1.0,
        }

    text = "\n".join(map(json.dumps, [sample(0, [-3, -1, -2]), sample(1, [-1, -4])])).encode()
    data = load(Upload("val.jsonl", text), Upload("target.jsonl", text))
    assert data.target_logits.tolist() == [[-3, -1, -2], [-1, -4, -np.inf]]
    assert list(data.target_columns) == ["doc_id", "arguments.gen_args_0.arg_0"]


def test_minus_9999_is_unseen_in_a_table_of_log_probabilities():
    frame = pd.DataFrame(np.log(SHARES), columns=[f"logprob_{name}" for name in TREES])
    for row in range(3):
        frame.loc[row, f"logprob_{LABELS[row]}"] = -9999
    data = load(frame.assign(label=LABELS, split=["val"] * 50 + ["target"] * 10))
    assert -15 < data.source_val_logits.min() < np.log(SHARES.min())


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("gap", [300, 9999, 1e9])
def test_no_single_row_moves_any_method_far(classes, gap):
    def confidences():
        analysis = Analysis(ShiftData.from_arrays(**arrays))
        names = set(analysis.methods) - {"oracle"}
        return {name: analysis.scores(analysis.fit(name)).confidence[1:] for name in names}

    arrays = shifted_arrays(seed=1, classes=classes, rows=700, width=3)
    before = confidences()
    for split in ("source_val", "target"):
        arrays[f"{split}_logits"][0, arrays[f"{split}_labels"][0]] = -gap
    for name, after in confidences().items():
        assert np.abs(after - before[name]).mean() < 0.04, name
