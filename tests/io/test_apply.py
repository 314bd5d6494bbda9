import signal
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit, softmax

from transcal_core import Calibrator, InputError, calibrate
from transcal_core.base.notices import Advice, Notice
from transcal_core.base.progress import listening
from transcal_core.cli import main
from transcal_core.data.schema import Schema
from transcal_core.io.parquet_log import log as parquet_log
from transcal_core.methods.drift import ScoreSummary, drift_notices
from transcal_core.methods.transforms import Temperature

TRIALS = 250
LOGITS = ["logit_dog", "logit_cat", "logit_émeu"]
PROBABILITIES = ["prob_dog", "prob_cat", "prob_émeu"]


def save(frame, name):
    if name.endswith(".csv"):
        frame.to_csv(name, index=False)
    elif name.endswith(".parquet"):
        frame.to_parquet(name, index=False, row_group_size=1100)
    else:
        frame.to_parquet(name, index=False, partition_cols=["week"])
    return name


def read(name):
    return pd.read_csv(name, dtype={"id": str}) if name.endswith(".csv") else pd.read_parquet(name)


def expected(calibrator, log):
    return softmax(log[LOGITS].to_numpy() / calibrator.temperature_, axis=1)


SHAPES = {
    "wide": lambda log: log,
    "reordered": lambda log: log[log.columns[::-1]],
    "list": lambda log: log.drop(columns=LOGITS).assign(logits=log[LOGITS].to_numpy().tolist()),
    "probabilities": lambda log: log.drop(columns=LOGITS).join(
        pd.DataFrame(softmax(log[LOGITS].to_numpy(), axis=1), columns=PROBABILITIES)
    ),
    "bare names": lambda log: log.drop(columns=LOGITS).join(
        pd.DataFrame(softmax(log[LOGITS].to_numpy(), axis=1), columns=["dog", "cat", "émeu"])
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("source", "output"),
    [("s.csv", "o.parquet"), ("s.parquet", "o.csv"), ("s", "o.parquet"), ("s.parquet", "o")],
)
def test_every_route_gives_the_same_table(command, calibrator, log, shape, source, output):
    out, err = command("apply", save(SHAPES[shape](log), source), "-o", output)
    table, wanted = read(output), expected(calibrator, log)
    assert list(table) == ["id", "week", "prediction", "confidence", *PROBABILITIES]
    assert list(table["id"]) == list(log["id"])
    assert list(table["week"].astype(int)) == list(log["week"])
    np.testing.assert_allclose(table[PROBABILITIES], wanted)
    np.testing.assert_allclose(table["confidence"], wanted.max(axis=1))
    assert list(table["prediction"]) == [calibrator.class_names_[k] for k in wanted.argmax(axis=1)]
    assert "3,000 rows" in out and "resemble" not in err


@pytest.mark.parametrize("source", ["s.csv", "s.parquet", "s"])
def test_of_several_splits_only_the_target_is_taken(command, log, source):
    split = np.where(np.arange(3000) % 3 == 0, "Target", "val")
    split[:1100] = "train"
    command("apply", save(log.assign(split=split), source), "-o", "o.parquet")
    assert list(read("o.parquet")["id"]) == list(log["id"][split == "Target"])


def test_files_may_differ_in_their_order_and_extra_columns(command, calibrator, log):
    Path("s").mkdir()
    save(log[:2][log.columns[::-1]].astype({"logit_cat": "float32"}), "s/part.9.parquet")
    save(log[2:].assign(meta=[{"site": "x"}] * 2998), "s/part.10.parquet")
    save(log[:0], "s/part.11.parquet")
    Path("s/_SUCCESS").touch()
    command("apply", "s", "-o", "o.parquet")
    table = read("o.parquet")
    np.testing.assert_allclose(table[PROBABILITIES], expected(calibrator, log), rtol=1e-5)
    assert list(table["meta.site"].fillna("")[:3]) == ["", "", "x"]


@pytest.mark.parametrize("source", ["s.csv", "s.parquet"])
def test_a_lone_column_scores_the_class_that_it_names(command, source):
    Calibrator("manual", Temperature(2.0), Schema(("ham", "spam"))).save("c.json")
    odds = np.linspace(-4, 4, 50)
    command("apply", save(pd.DataFrame({"prob_ham": expit(odds)}), source), "-o", "o.csv")
    np.testing.assert_allclose(read("o.csv")["prob_ham"], expit(odds / 2))


def test_numbered_columns_go_by_position_with_a_warning(command, calibrator, log):
    numbered = log.rename(columns={name: f"logit_{at}" for at, name in enumerate(LOGITS)})
    _, err = command("apply", save(numbered, "s.parquet"), "-o", "o.csv")
    assert "Warning: The score columns are numbered" in err
    np.testing.assert_allclose(read("o.csv")[PROBABILITIES], expected(calibrator, log))


@pytest.mark.parametrize("source", ["passes.npy", "data.npz"])
def test_dropout_passes_come_as_one_array_or_in_a_data_set(command, pets, source):
    calibrate(pets, "mc-dropout").save("c.json")
    np.save("passes.npy", pets.target_dropout_logits)
    arrays = {key: value for key, value in vars(pets).items() if isinstance(value, np.ndarray)}
    np.savez("data.npz", **arrays, class_names=pets.class_names)
    command("apply", source, "-o", "o.csv")
    wanted = softmax(pets.target_dropout_logits, axis=2).mean(axis=0)
    np.testing.assert_allclose(read("o.csv")[PROBABILITIES], wanted)


def late(log, values):
    log = log.copy()
    log.loc[2200:, LOGITS] = values
    return log


@pytest.mark.parametrize("output", ["o.csv", "o.parquet", "o"])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda log: log.rename(columns={"logit_cat": "logit_owl"}), "has 'owl' and lacks 'cat'"),
        (lambda log: log.drop(columns="logit_cat"), "2 classes, but the calibrator has 3"),
        (lambda log: log[["id", "label"]], "no scores"),
        (lambda log: log[:0], "no rows"),
        (lambda log: late(log, [1, np.nan, 3]), "row 2200 .*'logit_cat'.*missing"),
        (lambda log: late(log, [0.2, 0.3, 0.5]), "row 2200 .*are probabilities"),
    ],
)
def test_a_refusal_harms_nothing(command, log, spoil, words, output):
    save(spoil(log), "s.parquet")
    Path("o.csv").write_text("old")
    before = set(Path().iterdir())
    with pytest.raises(InputError, match=words):
        command("apply", "s.parquet", "-o", output)
    assert set(Path().iterdir()) == before
    assert Path("o.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("source", "output", "words"),
    [
        ("s.parquet", "s.parquet", "is an input"),
        ("s", "s/o.parquet", "is an input"),
        ("s.parquet", "s", "already exists"),
        ("s.parquet", "o.json", "Cannot tell the format"),
        ("cut.parquet", "o.csv", "cut.parquet is damaged"),
        ("gone.parquet", "o.csv", "does not exist"),
    ],
)
def test_wrong_paths_are_refused(command, log, source, output, words):
    save(log, "s")
    Path("cut.parquet").write_bytes(Path(save(log, "s.parquet")).read_bytes()[:-99])
    with pytest.raises(InputError, match=words):
        command("apply", source, "-o", output)


def test_neither_the_calibrator_nor_a_linked_part_is_replaced(command, log, capsys):
    Path("c.csv").symlink_to("c.json")
    with pytest.raises(InputError, match="is an input"):
        command("apply", save(log, "s.parquet"), "-o", "c.csv")
    Path("linked").mkdir()
    Path("linked/part-0.parquet").symlink_to("../s.parquet")
    for scores in ("linked", Path("s.parquet").resolve().as_uri()):
        with pytest.raises(InputError, match="is an input"):
            command("apply", scores, "-o", "s.parquet")
        assert main(["fit", scores, "-o", "s.parquet"]) == 2
        assert "is an input" in capsys.readouterr().err


@pytest.mark.parametrize("output", ["o.csv", "o"])
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_job_stopped_midway_leaves_nothing(command, log, monkeypatch, name, output):
    def stop(activity, fraction):
        if fraction:
            assert list(Path().glob(".*.partial"))
            signal.raise_signal(signal.Signals[name])

    monkeypatch.setattr("transcal_core.cli.show_progress", lambda: listening(stop))
    # Under nohup, the tests themselves start with SIGHUP ignored.
    previous = signal.signal(signal.Signals[name], signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit):
            main(["apply", "c.json", save(log, "s.parquet"), "-o", output])
    finally:
        signal.signal(signal.Signals[name], previous)
    assert sorted(path.name for path in Path().iterdir()) == ["c.json", "s.parquet"]


def test_a_warning_against_the_calibrator_is_repeated(command, calibrator, log):
    reason = Notice("no-gain", "It made ECE worse.")
    replace(calibrator, advice_=Advice("leave", (reason,))).save("c.json")
    assert "Warning: It made ECE worse." in command("apply", save(log, "s.csv"), "-o", "o.csv").err


@pytest.mark.parametrize("source", ["s.csv", "s.parquet"])
def test_ids_that_a_csv_changes_are_counted(command, log, source):
    save(log.assign(id=[f"-x{row}" if row % 100 == 0 else f"x{row}" for row in log.index]), source)
    err = command("apply", source, "-o", "o.csv").err
    assert "30 values of 'id'" in err and "Parquet" in err
    assert "apostrophe" not in command("apply", source, "-o", "o.parquet").err
    assert read("o.parquet")["id"][0] == "-x0"


@pytest.mark.parametrize("text", [lambda row: "x" * 8000, lambda row: f"{row:08}" * 1000])
def test_batches_are_sized_in_bytes(command, log, monkeypatch, text):
    monkeypatch.setattr(parquet_log, "BATCH_BYTES", 400_000)
    log[:1000].assign(text=list(map(text, range(1000)))).to_parquet("s.parquet")
    command("apply", "s.parquet", "-o", "o.parquet")
    written = pq.ParquetFile("o.parquet")
    groups = [written.read_row_group(at) for at in range(written.num_row_groups)]
    assert sum(map(len, groups)) == 1000 and max(group.nbytes for group in groups) < 900_000


@pytest.mark.parametrize("step", ["parquet_log.log.conformed", "applying.write_tables"])
@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        pa.ArrowMemoryError("malloc of size 2147483648 failed"),
        OSError("ZSTD decompression failed: Allocation error : not enough memory"),
        RuntimeError("can't start new thread"),
    ],
)
def test_a_lack_of_memory_is_called_that(command, log, monkeypatch, step, error):
    monkeypatch.setattr(f"transcal_core.io.{step}", Mock(side_effect=error))
    with pytest.raises(InputError, match=r"s.parquet is too large for the memory"):
        command("apply", save(log, "s.parquet"), "-o", "o.csv")


@pytest.mark.parametrize("source", ["s.csv", "s.parquet"])
@pytest.mark.parametrize(
    ("move", "words"),
    [
        (lambda log: log.assign(**(log[LOGITS] / 2)), "confidence is spread differently"),
        (lambda log: log[log["label"] != "cat"], "mix of predicted classes"),
    ],
)
def test_drift_is_reported(command, log, source, move, words):
    _, err = command("apply", save(move(log), source), "-o", "o.csv")
    assert "no longer resemble" in err and words in err


@pytest.mark.parametrize("classes", [2, 10, 300])
@pytest.mark.parametrize(("fitted", "new"), [(60, 60), (150, 3000), (2000, 1), (2000, 2000)])
def test_fresh_samples_of_the_same_data_are_quiet(draw, classes, fitted, new):
    probabilities = softmax(draw(10_000, classes)[0] / 2, axis=1)
    confidence, predictions = probabilities.max(axis=1), probabilities.argmax(axis=1)
    rng = np.random.default_rng(0)

    def summary(size):
        rows = rng.integers(10_000, size=size)
        return ScoreSummary.of(confidence[rows], predictions[rows], classes)

    assert sum(bool(drift_notices(summary(fitted), summary(new))) for _ in range(200)) <= 1


@pytest.mark.parametrize("shape", ["wide", "list"])
def test_damaged_parquet_raises_only_input_error(command, log, shape):
    SHAPES[shape](log[:12]).to_parquet("s.parquet", compression=None)
    whole, rng = np.fromfile("s.parquet", np.uint8), np.random.default_rng(0)
    refused = 0
    for _ in range(TRIALS):
        damaged = whole.copy()
        damaged[rng.integers(len(whole), size=2)] = rng.integers(256, size=2)
        damaged.tofile("s.parquet")
        try:
            command("apply", "s.parquet", "-o", "o.csv")
        except InputError:
            refused += 1
    assert 0 < refused < TRIALS
