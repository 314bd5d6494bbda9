"""Each case in fixtures/layouts gives the answer in expected.json, by the command line."""

import json
import shutil
from pathlib import Path

import pytest

from transcal_core.cli import main

LAYOUTS = Path(__file__).parents[1] / "fixtures" / "layouts"
CASES = {case["case"]: case for case in json.loads((LAYOUTS / "expected.json").read_text())}


@pytest.mark.parametrize("name", CASES)
def test_the_expected_answer(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(LAYOUTS / name, tmp_path / name))
    expect, status = CASES[name]["expect"], main(CASES[name]["args"])
    out, err = capsys.readouterr()
    if "error_mentions" in expect:
        assert status == 2
        assert expect["error_mentions"] in err
        return
    assert status == 0, err
    result = json.loads(out)
    if "notice_mentions" in expect:
        assert any(expect["notice_mentions"] in each["message"] for each in result["notices"])
    if "accuracy" in expect:
        found = result.get("before") or {
            "accuracy": result["metrics"]["accuracy"]["value"],
            "ece": result["metrics"]["ece_before"]["value"],
            "rows": result["metrics"]["accuracy"]["labels_used"],
        }
        assert found["accuracy"] == pytest.approx(expect["accuracy"], abs=1e-6)
        assert found["ece"] == pytest.approx(expect["ece"], abs=1e-6)
        assert found["rows"] == expect["n_rows"]
    if "temperature" in expect:
        assert result["temperature"] == pytest.approx(expect["temperature"], abs=2e-3)
    if "n_classes" in expect:
        names = sorted(json.loads(Path("fitted.json").read_text())["class_names"])
        assert (len(names), names) == (expect["n_classes"], expect.get("class_names", names))
