"""No command loses the user's work, whatever becomes of its output or of itself."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from transcal_core.base.atomic_path import atomic_path
from transcal_core.cli import fit, main

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and signals")


@pytest.fixture
def folder(fixtures, tmp_path):
    return Path(shutil.copytree(fixtures / "inputs" / "authors_npy", tmp_path / "data"))


@pytest.mark.parametrize("command", ["fit", "report"])
def test_no_file_of_the_data_folder_is_replaced_by_any_name(command, folder, tmp_path, capsys):
    part = sorted(folder.iterdir())[0]
    content = part.read_bytes()
    (tmp_path / "soft").symlink_to(part)
    os.link(part, tmp_path / "hard")
    for output in (part, tmp_path / "soft", tmp_path / "hard"):
        assert main([command, str(folder), "-o", str(output)]) == 2
        assert "is an input" in capsys.readouterr().err
    assert part.read_bytes() == content


def test_a_result_kept_beside_the_data_may_be_renewed(folder):
    for _ in range(2):
        assert main(["fit", str(folder), "-o", str(folder / "calibrator.json")]) == 0


def test_outputs_are_checked_before_anything_is_read(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(fit, "read", lambda *args: pytest.fail("the work began"))
    log = tmp_path / "log.parquet"
    log.write_text("rows")
    for output, cause in ((log, "is an input"), (tmp_path / "no" / "c.json", "Cannot write")):
        assert main(["fit", "val.csv", "--target", str(log), "-o", str(output)]) == 2
        assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["log.parquet"]


@posix
@pytest.mark.slow
@pytest.mark.parametrize(("redirect", "status"), [(">&-", 0), (">/dev/full", 2)])
def test_a_closed_or_full_standard_output_gives_no_traceback(fixtures, redirect, status):
    line = f'"$0" -m transcal_core.cli fit "$1" {redirect}'
    done = subprocess.run(
        ["sh", "-c", line, sys.executable, fixtures / "clean.npz"],
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    assert done.returncode == status
    assert "Traceback" not in done.stderr
    assert "Exception" not in done.stderr


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_in_the_middle_of_a_write_leaves_no_file(fixtures, tmp_path, monkeypatch, name):
    number = getattr(signal, name)
    monkeypatch.setattr(Path, "write_text", lambda *args, **kwargs: signal.raise_signal(number))
    before = signal.signal(number, signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit) as stopped:
            main(["fit", str(fixtures / "clean.npz"), "-o", str(tmp_path / "c.json")])
    finally:
        signal.signal(number, before)
    assert stopped.value.code == 128 + number
    assert not list(tmp_path.iterdir())


def test_no_output_replaces_part_of_a_project(fixtures, tmp_path, capsys):
    data = str(fixtures / "clean.npz")
    assert main(["project", "init", str(tmp_path / "p"), data]) == 0
    for name in ("project.sqlite", "rows/000001.parquet"):
        before = (tmp_path / "p" / name).read_bytes()
        assert main(["fit", data, "-o", str(tmp_path / "p" / name)]) == 2
        assert "part of a project" in capsys.readouterr().err
        assert (tmp_path / "p" / name).read_bytes() == before


@posix
def test_what_a_killed_writer_left_is_removed_but_not_a_running_ones_file(tmp_path):
    (tmp_path / ".transcal-0123456789ab.partial").write_text("half")
    with atomic_path(tmp_path / "slow.txt") as slow:
        with atomic_path(tmp_path / "quick.txt"):
            pass
        assert sorted(tmp_path.iterdir()) == [slow, tmp_path / "quick.txt"]


def test_a_folder_of_the_authors_tasks_is_several_data_sets(fixtures, tmp_path, capsys):
    with np.load(fixtures / "clean.npz") as arrays:
        for task in ("A2C", "A2P"):
            for split in ("source_val", "target"):
                np.save(tmp_path / f"office_{task}_{split}_output.npy", arrays[f"{split}_logits"])
                np.save(tmp_path / f"office_{task}_{split}_label.npy", arrays[f"{split}_labels"])
    assert main(["compare", str(tmp_path), "--json"]) == 0
    names = [task["name"] for task in json.loads(capsys.readouterr().out)["tasks"]]
    assert names == ["office_A2C", "office_A2P"]
