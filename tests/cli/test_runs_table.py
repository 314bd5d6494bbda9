import io

import numpy as np
import pandas as pd
import pytest

from tests.support import shifted_arrays
from transcal_core import ShiftData, analyse
from transcal_core.analysis.runs import Run, runs_of
from transcal_core.cli import main


@pytest.mark.parametrize(
    ("names", "first"),
    [
        (["office_CDAN_A2C", "office_DANN_A2C"], Run("CDAN", "office_A2C", "")),
        (["A2C_seed0", "A2C_seed1"], Run("", "A2C", "seed0")),
        (["Ours/run-1/A2C", "Theirs/run-1/A2C"], Run("Ours", "A2C", "run-1")),
        (["CDAN+E/office_CDAN+E_A2C", "MDD/office_MDD_A2C"], Run("CDAN+E", "office_A2C", "")),
        (["sudan_2016", "jordan_2017"], None),
        (["sales_jan", "sales_feb"], None),
    ],
)
def test_what_names_show(names, first):
    assert (runs_of(names) or [None])[0] == first


def test_a_folder_of_runs_gives_the_papers_table(tmp_path, capsys):
    errors = {}
    for at, (method, task, seed) in enumerate(np.ndindex(2, 2, 2)):
        arrays = shifted_arrays(seed=at, rows=100)
        (folder := tmp_path / ("DANN", "my_own")[method]).mkdir(exist_ok=True)
        np.savez(folder / f"{('A&C', 'A2P')[task]}_seed{seed}", **arrays)
        errors[method, task, seed] = (
            analyse(ShiftData.from_arrays(**arrays)).metrics["ece_before"].value
        )

    def printed(form):
        assert main(["compare", str(tmp_path), "--methods", "none,temperature", form]) == 0
        return capsys.readouterr().out

    table = pd.read_csv(io.StringIO(printed("--csv"))).set_index(["adaptation", "method", "task"])
    runs = [errors[1, 0, seed] for seed in (0, 1)]
    means = [(errors[1, 0, seed] + errors[1, 1, seed]) / 2 for seed in (0, 1)]
    for task, values in (("A&C", runs), ("mean", means)):
        row = table.loc["my_own", "none", task]
        assert (row.ece, row.ece_sd) == pytest.approx((np.mean(values), np.std(values, ddof=1)))
    assert len(table) == 2 * 2 * 3
    cell = f"{100 * np.mean(runs):.1f} ± {100 * np.std(runs, ddof=1):.1f}"
    assert cell in printed("--markdown")
    assert all(
        each in printed("--latex") for each in (r"A\&C", r"my\_own", cell.replace("±", r"$\pm$"))
    )
