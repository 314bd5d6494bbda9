import json
import shutil

import pandas as pd
import pytest

from tests.projects.logs import answers, blind, right, scored
from transcal_core import load_calibrator
from transcal_core.cli import main

CALM, HARD = scored(1), scored(2, signal=1.0)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a project command beside a new project; return its status, output and error text."""
    monkeypatch.chdir(tmp_path)
    scored(0, 600).to_csv("reference.csv", index=False)
    blind(CALM).to_parquet("calm.parquet")
    blind(HARD).to_json("hard.jsonl", orient="records", lines=True, date_format="iso")

    def command(*words):
        status = main(["project", words[0], "model", *words[1:]])
        return status, *capsys.readouterr()

    assert command("init", "reference.csv", "--features", "age,site")[0] == 0
    return command


def test_add_exits_3_on_an_alert_with_one_line_that_says_why(run):
    assert run("add", "calm.parquet")[0] == 0
    for _ in range(2):
        status, printed, errors = run("add", "hard.jsonl")
        assert (status, printed.count("\n"), errors) == (3, 1, "")
        assert printed.startswith("Alert in hard: Accuracy is")
        assert "estimated" in printed
    status, printed, errors = run("add", "hard.jsonl", "--json")
    assert (status, json.loads(printed)["batches"][0]["new"]) == (3, False)
    assert errors.startswith("Alert in hard")


def test_an_old_alert_in_a_log_does_not_come_back_every_night(run):
    blind(HARD).to_csv("log.csv", index=False)
    assert run("add", "log.csv", "--by", "date", "--period", "week")[0] == 3
    blind(pd.concat([HARD, scored(3)])).to_csv("log.csv", index=False)
    for _ in range(2):
        assert run("add", "log.csv", "--by", "date", "--period", "week")[0] == 0


def test_show_tells_measured_from_estimated_and_keeps_the_estimate(run):
    assert "no batches" in run("show")[1]
    run("add", "calm.parquet", "hard.jsonl")
    before = json.loads(run("show", "--json")[1])["batches"]
    stranger = pd.DataFrame({"id": ["nobody"], "y_true": [1]})
    pd.concat([answers(HARD[:50]), answers(CALM), stranger]).to_csv("labels.csv", index=False)
    status, printed, errors = run("labels", "labels.csv")
    assert status == 0
    assert "Added 250 labels" in printed
    assert "rarely a random sample" in printed
    assert "'nobody'" in errors
    calm, hard = json.loads(run("show", "--json")[1])["batches"]
    assert (calm["name"], calm["alert"], hard["alert"]) == ("calm", False, True)
    assert calm["metrics"]["accuracy"]["value"] == right(CALM).mean()
    assert calm["estimate"]["metrics"] == before[0]["metrics"]
    assert hard["metrics"]["accuracy"]["basis"] == "estimated"
    assert hard["on_labelled_rows"]["accuracy"] == right(HARD[:50]).mean()
    assert "so far" in run("show")[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["add", "calm.parquet", "--period", "day"], "needs --by"),
        (["add", "calm.parquet", "--by", "when"], "no column 'when'"),
        (["add", "calm.parquet", "--by", "site"], "does not hold dates"),
        (["add", "calm.parquet", "--name", " "], "cannot name a batch"),
        (["add", "absent.csv"], "does not exist"),
        (["labels", "reference.csv"], "no batch yet"),
        (["init", "reference.csv"], "already exists"),
        (["add", "reference.csv"], "the project's reference"),
        (["add", "calm.parquet", "--model", "v9"], "no model called 'v9'"),
        (["retrain", "reference.csv"], "reference of the current model"),
        (["remove", "absent"], "no batch called 'absent'"),
        (["restore", "absent"], "None was"),
        (["set"], "Name a setting"),
        (["set", "--features", "height"], "no column 'height'"),
        (["set", "--decision-threshold", "7"], "threshold"),
        (["check", "--max-age", "soon"], "no length of time"),
        (["calibrator", "-o", "c.json"], "no batch"),
    ],
)
def test_bad_input_exits_2(run, words, cause):
    status, _, errors = run(*words)
    assert status == 2
    assert cause in errors


def test_labels_exit_3_when_they_raise_an_alert_which_check_keeps_open(run):
    blind(scored(3)).to_csv("next.csv", index=False)
    assert run("add", "calm.parquet", "next.csv")[0] == run("check")[0] == 0
    answers(CALM.assign(y_true=1 - CALM.y_true)).to_csv("labels.csv", index=False)
    assert [run("labels", "labels.csv")[0] for _ in range(2)] == [3, 0]
    status, printed, _ = run("check")
    assert status == 3
    assert printed.startswith("The latest batch with labels, calm, has an alert: accuracy")
    answers(scored(3)).to_csv("labels.csv", index=False)
    assert run("labels", "labels.csv")[0] == run("check")[0] == 0


def test_a_stuck_feed_alerts_until_new_rows_come(run):
    assert [run("add", "calm.parquet")[0] for _ in range(2)] == [0, 0]
    shutil.copy("calm.parquet", "tonight.parquet")
    for words in (["add", "tonight.parquet"], ["add", "tonight.parquet", "--overwrite"], ["check"]):
        status, printed, _ = run(*words)
        assert (status, "stuck" in printed) == (3, True)
    assert [each["name"] for each in json.loads(run("show", "--json")[1])["batches"]] == ["calm"]
    blind(scored(3)).to_csv("next.csv", index=False)
    assert run("add", "next.csv")[0] == run("check")[0] == 0


def test_check_knows_a_late_batch_and_keeps_names_as_text_in_markdown(run):
    assert (run("check")[0], run("check", "--max-age", "2d")[0]) == (0, 3)
    run("add", "calm.parquet", "--name", "[x](http://a.b) @all <b>")
    assert run("check", "--max-age", "2d")[0] == 0
    status, printed, _ = run("check", "--max-age", "0s", "--markdown")
    assert status == 3
    assert printed.startswith("**model**: No batch has come for")
    assert len(printed.splitlines()) == 2
    assert not any(raw in printed for raw in ("[x]", "http://", "@all", "<b>", "u2060"))


def test_mistakes_are_mended_and_a_retrained_model_goes_on(run):
    run("add", "calm.parquet", "hard.jsonl")
    assert "200 rows and 0 labels" in run("remove", "hard")[1]
    assert (run("check")[0], "restored: 'hard'" in run("show")[1]) == (0, True)
    assert run("restore", "hard")[0] == run("rename", "hard", "may")[0] == 0
    assert run("check")[0] == 3
    assert "falls by more than 50 points" in run("set", "--metric", "accuracy:0.5")[1]
    scored(5, 600, signal=1.0).to_csv("second.csv", index=False)
    assert run("retrain", "second.csv", "--name", "june")[0] == run("check")[0] == 0
    blind(scored(6, signal=1.0)).to_csv("next.csv", index=False)
    assert run("add", "next.csv")[0] == 0
    batches = json.loads(run("show", "--json")[1])["batches"]
    assert [each["model"] for each in batches] == ["v1", "v1", "june"]
    assert run("calibrator", "-o", "c.json")[0] == 0
    assert load_calibrator("c.json").method == "auto"
