"""Roles come from names; where they cannot, `inspect` shows a guess and `load` refuses."""

import contextlib
import io

import numpy as np
import pandas as pd
import pytest

from transcal_core import InputError, calibrate, load
from transcal_core.base.softmax import softmax
from transcal_core.io.loading import Loader
from transcal_core.io.options import ReadOptions
from transcal_core.io.readers.sources import Upload

LOGITS = ["logit_0", "logit_1", "logit_2"]
PETS = ["dog", "cat", "eel"]


def csv(name, frame):
    return Upload(name, frame.to_csv(index=False).encode())


def npz(name, **arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return Upload(name, buffer.getvalue())


def rows(table, split):
    return table[table.split == split].drop(columns="split")


def inspect(*sources, roles=None):
    """The boxes that the Data page would show."""
    loader = Loader(ReadOptions(roles))
    with contextlib.suppress(InputError):
        loader.load(sources)
    return loader.guesses


def guessed(*sources):
    return {guess.key: guess.role for guess in inspect(*sources) if guess.role}


@pytest.mark.parametrize(
    "pattern",
    ["Output {}", "logit[{}]", "logits.{}", "y_score_{}", "class_{}_logit", "logit_class_{}", "{}"],
)
def test_score_column_names(table, arrays, same, pattern):
    table = table.rename(columns={name: pattern.format(name[-1]) for name in LOGITS})
    same(load(csv("a.csv", table.iloc[:, ::-1])), arrays)


@pytest.mark.parametrize("label", ["y", "Y_True", "Ground Truth", "target", "class"])
def test_label_and_split_aliases(table, arrays, same, label):
    table["split"] = table.split.map(
        {"source_train": "Training", "source_val": "calibration", "target": "PROD"}
    )
    same(load(csv("a.csv", table.rename(columns={"label": label, "split": "Set"}))), arrays)


def test_one_hot_label_columns(table, arrays, same):
    same(load(csv("a.csv", pd.get_dummies(table, columns=["label"]).iloc[:, ::-1])), arrays)


def test_a_missing_score_column_is_blamed_on_its_class(table):
    with pytest.raises(InputError, match="the label '2' is not one of the 2 classes"):
        load(csv("a.csv", table.drop(columns="logit_2")))


def test_rows_of_the_splits_may_be_mixed(table, arrays, same):
    order = table.groupby("split").cumcount().argsort(kind="stable")
    same(load(csv("a.csv", table.iloc[order])), arrays)


def test_a_domain_column_beside_the_split_column(table, arrays, same):
    table["domain"] = table.split.str[:6]
    table["split"] = np.where(table.split == "source_train", "train", "test")
    same(load(csv("a.csv", table)), arrays)


@pytest.mark.parametrize(
    "names",
    [
        ("source.csv", "target.csv"),
        ("b.csv", "a.csv"),
        ("prod_model_valid.csv", "prod_model_test.csv"),
        ("with_labels.csv", "no_labels.csv"),
    ],
)
def test_two_files_are_enough(table, arrays, same, names):
    target = rows(table, "target").drop(columns="label").iloc[:, ::-1].assign(note="x")
    files = csv(names[0], rows(table, "source_val")), csv(names[1], target)
    same(load(*files), arrays, without=["train", "target_labels"])


def test_columns_headed_by_class_names(table, arrays):
    table[LOGITS] = softmax(table[LOGITS].to_numpy())
    table = table.rename(columns=dict(zip(LOGITS, PETS, strict=True))).assign(age=30)
    table["label"] = np.array(PETS)[table.label]
    target = rows(table, "target").drop(columns="label").iloc[:, ::-1]
    data = load(csv("val.csv", rows(table, "source_val")), csv("test.csv", target))
    assert data.class_names == tuple(PETS)
    np.testing.assert_allclose(np.exp(data.target_logits), softmax(arrays["target_logits"]))
    assert list(data.target_columns) == ["age"]


def test_a_folder_for_each_split(tmp_path, arrays, same):
    for key, array in arrays.items():
        split, kind = key.rsplit("_", 1)
        (tmp_path / split).mkdir(exist_ok=True)
        np.save(tmp_path / split / kind, array)
    (tmp_path / "classes.txt").write_text("big dog\ncat, tabby\neel\n")
    (tmp_path / "history.csv").write_text("epoch,loss\n1,0.5\n")
    (tmp_path / "config.json").write_text("{}")
    data = load(tmp_path)
    same(data, arrays)
    assert data.class_names == ("big dog", "cat, tabby", "eel")
    assert all(name in str(data.notices) for name in ("history.csv", "config.json"))
    same(load(sorted(tmp_path.glob("*/*.npy"))), arrays)


def test_array_aliases(arrays, same):
    logits, labels = arrays["source_val_logits"], arrays["source_val_labels"]
    target = {"testOutputs": arrays["target_logits"], "y_test": arrays["target_labels"]}
    extra = {"val_probs": softmax(logits), "val_preds": logits.argmax(1), "epoch": 3}
    extra |= {"class_weights": [1, 2, 3], "num_classes": [3]}
    one = npz("a.npz", VAL_LOGITS=logits, val_target=labels, **target, **extra)
    same(load(one), arrays, without=["train", "features"])
    two = npz("val.npz", logits=logits, target=labels), npz("b.npz", **target)
    same(load(*two), arrays, without=["train", "features"])


def test_arrays_with_a_split_array(table, arrays, same):
    file = npz("a.npz", logits=table[LOGITS], y=table.label, split=table.split.to_numpy(str))
    same(load(file), arrays, without=["features"])


def test_shards_are_joined_in_order(table, arrays, same):
    target = rows(table, "target").assign(id=range(200), note="x")
    shards = [csv(f"test/part-{at}.csv", target[at * 17 : at * 17 + 17]) for at in range(12)]
    data = load(csv("val.csv", rows(table, "source_val")), shards[::-1])
    same(data, arrays, without=["train"])
    assert data.target_columns.id.tolist() == list(map(str, range(200)))


def test_ids_and_extra_columns_are_kept_without_the_labels(table):
    table = table.assign(ID=[f"{row:03}" for row in range(-263, 207)], site="=A1", pred=1)
    table = table.assign(label_name=table.label, is_correct=True, logit_max=0)
    data = load(csv("a.csv", table))
    assert data.id_column == "ID"
    assert list(data.target_columns) == ["ID", "site", "pred", "logit_max"]
    assert data.target_columns.iloc[0].tolist()[:2] == ["007", "=A1"]


def test_long_ids_with_gaps_keep_their_digits(table):
    table["id"] = pd.array([None, 2**60 + 1] * 235, "Int64")
    data = load(Upload("a.parquet", table.to_parquet()))
    assert data.target_columns.id[1] == 2**60 + 1


def test_files_of_one_split_must_agree_on_their_ids(table):
    val = rows(table, "source_val").assign(id=range(150))
    files = [csv("val_logits.csv", val[["id", *LOGITS]]), csv("test.csv", val[LOGITS])]
    assert load(files, csv("val_labels.csv", val[["id", "label"]])).n_classes == 3
    with pytest.raises(InputError, match="same order"):
        load(files, csv("val_labels.csv", val[["id", "label"]][::-1]))


def test_a_weight_column_gives_importance_weights(table):
    table["weight"] = np.where(table.split == "source_val", 2.5, np.nan)
    data = load(csv("a.csv", table))
    assert data.source_val_weights.tolist() == [2.5] * 150
    assert [notice.code for notice in data.notices] == ["user-weights"]
    assert data.target_columns is None


def test_columns_may_be_blank_for_a_whole_split(table, arrays, same):
    table.loc[table.split == "source_train", ["label", *LOGITS]] = np.nan
    table.loc[table.split == "target", table.filter(like="feature").columns] = np.nan
    data = load(csv("a.csv", table))
    same(data, arrays, without=["train_logits", "train_labels", "target_features"])
    assert calibrate(data, "transcal").temperature_ > 0


def test_a_lone_column_scores_the_class_that_it_names():
    text = "split,label,prob_ham\nval,ham,0.9\nval,spam,0.2\ntest,,0.25\n"
    data = load(Upload("a.csv", text.encode()))
    assert data.class_names == ("spam", "ham")
    np.testing.assert_allclose(np.exp(data.target_logits), [[0.75, 0.25]])


AMBIGUOUS = {
    "two labelled files": lambda t: [
        csv("a.csv", rows(t, "source_val")),
        csv("b.csv", rows(t, "target")),
    ],
    "train and test alone": lambda t: [
        csv("train.csv", rows(t, "source_val")),
        csv("test.csv", rows(t, "target")),
    ],
    "test beside target": lambda t: [csv("a.csv", t.replace({"source_train": "test"}))],
    "an unknown split": lambda t: [csv("a.csv", t.replace({"target": "clinic b"}))],
    "two label columns": lambda t: [csv("a.csv", t.assign(y_true=0))],
    "unnamed scores": lambda t: [
        csv("a.csv", t.rename(columns=dict(zip(LOGITS, "uvw", strict=True))))
    ],
    "the same data twice": lambda t: [csv("a.csv", t), csv("b.csv", t)],
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_ambiguity_is_refused_until_the_guess_is_confirmed(table, arrays, case):
    files = AMBIGUOUS[case](table)
    with pytest.raises(InputError, match="--role"):
        load(files)
    guesses = inspect(files)
    unsure = {guess.key: guess.role for guess in guesses if guess.ambiguous}
    assert all(guess.role in guess.choices for guess in guesses)
    for roles in (unsure, guessed(files)):
        assert not any(guess.ambiguous for guess in inspect(files, roles=roles))
        data = load(files, roles=roles)
        np.testing.assert_array_equal(data.source_val_labels, arrays["source_val_labels"])
        np.testing.assert_array_equal(data.target_logits, arrays["target_logits"])


def test_passing_the_guesses_back_changes_nothing(inputs):
    refused = ("expected.json", "missing_score.csv", "row_counts_differ.npz")
    for path in (path for path in inputs.iterdir() if path.name not in refused):
        assert load(path, roles=guessed(path)).digest == load(path).digest, path.name


def test_nameless_arrays_take_roles(arrays, same):
    keys = ("source_val_logits", "source_val_labels", "target_logits")
    roles = {f"arr_{at}": key for at, key in enumerate(keys)}
    file = npz("a.npz", **{name: arrays[key] for name, key in roles.items()})
    assert [guess.key for guess in inspect(file) if guess.ambiguous] == list(roles)
    same(load(file, roles=roles), {key: arrays[key] for key in keys})


def test_single_columns_can_be_gathered_into_features(table, arrays, same):
    names = dict(zip(table.filter(like="feature"), ["age", "dose", "bmi", "pulse"], strict=True))
    roles = dict.fromkeys(names.values(), "feature")
    same(load(csv("a.csv", table.rename(columns=names)), roles=roles), arrays)


def test_the_list_of_guesses_stays_short():
    columns = [f"{stem}_{at}" for stem in ("logit", "emb", "pixel") for at in range(1000)]
    frame = pd.DataFrame(np.ones((2, 3000)), columns=columns)
    file = csv("a.csv", frame.assign(split=["val", "test"], label=0))
    keys = ["logit_*", "emb_*", "pixel_*", "split", "label", "split:val", "split:test"]
    assert list(guessed(file)) == keys


@pytest.mark.parametrize(
    ("roles", "words"), [({"lable": "labels"}, "'lable'"), ({"label": "lables"}, "Choose one of")]
)
def test_a_mistyped_role_is_refused(inputs, roles, words):
    with pytest.raises(InputError, match=words):
        load(inputs / "clean.csv", roles=roles)


def test_the_authors_counts_must_add_up(inputs):
    files = [path for path in (inputs / "authors_csv").iterdir() if "num" not in path.name]
    assert load(files, Upload("demo_A2C_num.csv", b"120\n200\n150\n")).name == "demo_A2C"
    with pytest.raises(InputError, match=r"470 rows.*469"):
        load(files, Upload("demo_A2C_num.csv", b"120,200,149"))


def test_an_unnamed_file_whose_labels_are_all_na_is_the_target(table, arrays, same):
    files = (
        csv("a.csv", rows(table, "source_val")),
        csv("b.csv", rows(table, "target").assign(label="NA")),
    )
    same(load(files), arrays, without=["train", "target_labels"])
