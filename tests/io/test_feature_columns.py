"""Features come from files as they are, and none of them gives the labels away."""

import numpy as np
import pandas as pd
import pytest

from transcal_core import InputError, ShiftData, load
from transcal_core.cli import main
from transcal_core.io.readers.sources import Upload

RAW = ["city", "age", "member", "born", "zip", "weight"]
WRITERS = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "semicolons.csv": lambda frame: frame.to_csv(index=False, sep=";", decimal=",").encode(),
    "parquet": lambda frame: frame.to_parquet(index=False),
    "jsonl": lambda f: f.to_json(orient="records", lines=True, date_format="iso").encode(),
}


@pytest.fixture
def frame(draw):
    logits, labels = draw(400, signal=1.0)
    rng = np.random.default_rng(1)
    return pd.DataFrame(logits, columns=["logit_0", "logit_1", "logit_2"]).assign(
        label=labels,
        city=rng.choice(["Oslo", "Lima", None], 400),
        age=np.where(rng.random(400) < 0.1, np.nan, rng.integers(180, 900, 400) / 10 + 0.05),
        member=rng.random(400) < 0.5,
        born=pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(0, 9000, 400), "D"),
        zip=rng.choice(["00701", "10001"], 400),
        weight=rng.integers(50, 90, 400),
    )


def files(frame, kind="csv", suffix=""):
    halves = {"val": frame[:200], "target": frame[200:]}
    return [Upload(f"{name}{suffix}.{kind}", WRITERS[kind](half)) for name, half in halves.items()]


def leak_notice(data):
    return "".join(each.message for each in data.notices if each.code == "labels-among-features")


@pytest.mark.parametrize("kind", WRITERS)
def test_listed_columns_are_taken_as_they_are(frame, kind):
    data = load(files(frame, kind), features=RAW)
    _, target = data.raw_features()
    expected = frame[200:].reset_index(drop=True)
    assert data.feature_names == tuple(RAW)
    assert data.source_val_weights is None
    np.testing.assert_allclose(target.age, expected.age)
    assert target.city.isna().tolist() == expected.city.isna().tolist()
    assert set(target.zip) == {"00701", "10001"}
    assert target.born.tolist() == expected.born.tolist()
    assert (target.member.astype(str) == "True").tolist() == expected.member.tolist()
    assert "city" in data.target_columns


def test_a_file_of_features_keeps_its_categories_and_is_listed(frame):
    data = load(files(frame.iloc[:, :4]), files(frame[["city", "zip"]], suffix="_features"))
    assert data.feature_names == ("city", "zip")
    assert "The features are 'city', 'zip'." in str(data.notices)


def test_shards_may_differ_in_what_their_columns_hold(frame):
    frame.loc[200:299, "city"] = None
    shards = [
        Upload(f"target-part-{at}.csv", WRITERS["csv"](frame[at : at + 100])) for at in (200, 300)
    ]
    _, target = load(files(frame)[0], shards, features=["age", "city"]).raw_features()
    assert target.city.isna().tolist() == frame.city[200:].isna().tolist()


def test_a_missing_column_is_named(frame):
    val, _ = files(frame)
    with pytest.raises(InputError, match=r"'target.csv' there is no column 'age'.*'city'"):
        load(val, files(frame.drop(columns="age"))[1], features=["city", "age"])


def test_the_flag_reaches_a_sampled_target(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame[:200].to_parquet("val.parquet")
    frame[200:].to_parquet("log.parquet")
    command = ["fit", "val.parquet", "--target", "log.parquet", "--method", "temperature"]
    assert main([*command, "--features", "city, age,label"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "giving the validation labels away: 'label'" in printed


LEAKS = {
    "renumbered": lambda f: (f.label + 1) % 3 * 0.37,
    "in words": lambda f: f.label.map({0: "stayed", 1: "left", 2: "paused"}),
    "one class": lambda f: f.label == 1,
    "finer classes": lambda f: f.label * 2 + f.index % 2,
    "a quantity": lambda f: f.label * 100 + f.weight + f.index / 1000,
    "with a slip": lambda f: f.label.where(f.index != 7, (f.label + 1) % 3),
    "right or wrong": lambda f: f.iloc[:, :3].to_numpy().argmax(axis=1) == f.label,
}


@pytest.mark.parametrize("leak", LEAKS)
def test_target_labels_cannot_reach_the_features(frame, leak):
    frame["churned"] = LEAKS[leak](frame)
    honest = load(files(frame), features=["age", "city"])
    beside = files(frame.iloc[:, :4]), files(frame[["age", "churned", "city"]], suffix="_features")
    for data in (load(files(frame), features=["age", "churned", "city"]), load(beside)):
        assert "'churned'" in leak_notice(data)
        np.testing.assert_array_equal(data.target_features, honest.target_features)


def test_from_arrays_leaves_out_a_column_by_its_position(arrays):
    leaky = dict(arrays)
    for split in ("source_train", "source_val", "target"):
        leaky[f"{split}_features"] = np.c_[arrays[f"{split}_features"], arrays[f"{split}_labels"]]
    data = ShiftData.from_arrays(**leaky)
    assert "column 4 " in leak_notice(data)
    np.testing.assert_array_equal(data.target_features, arrays["target_features"])
    np.testing.assert_array_equal(data.source_train_features, arrays["source_train_features"])


@pytest.mark.parametrize(
    ("rows", "signal"), [(8, 1.0), (30, 1.0), (600, 1.0), (600, 3.5), (600, 9.0)]
)
def test_honest_features_stay(draw, rows, signal):
    logits, labels = draw(rows, classes=2, signal=signal)
    coins = np.random.default_rng(0).random((rows, 300)) < np.linspace(0.01, 0.5, 300)
    features = np.c_[logits, np.maximum(logits - 4, 0), coins]
    data = ShiftData.from_arrays(
        source_val_logits=logits,
        source_val_labels=labels,
        target_logits=logits,
        source_val_features=features,
        target_features=features,
    )
    assert not leak_notice(data)
