import re

import numpy as np

from benchmarks import binary
from tests.support import shifted_arrays


def test_it_scores_every_folder_against_its_baselines(tmp_path, monkeypatch, capsys):
    for seed, (name, classes) in enumerate([("a_1", 2), ("b_1", 2), ("c_1", 3)]):
        np.savez(tmp_path / f"{name}.npz", **shifted_arrays(seed, classes))
    monkeypatch.setattr(binary, "SHRINKAGES", binary.SHRINKAGES[::7])
    monkeypatch.setattr(binary, "PRIOR_SDS", binary.PRIOR_SDS[::7])
    monkeypatch.setattr("sys.argv", ["binary", str(tmp_path), "--classes"])
    binary.main()
    printed = capsys.readouterr().out
    for row in ("Validation value", "Platt scaling", "Ours"):
        assert re.search(rf"\| {row} (\| \d+\.\d ){{5}}\|", printed)
    assert "2 tasks" in printed
    assert "on 1 tasks with more classes" in printed
    assert not re.search(r"\bnan\b", printed)
