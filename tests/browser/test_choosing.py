import numpy as np

from benchmarks.speed.browser import go_to, settle
from tests.analysis.test_models import ARRAYS, TRUTH


def test_uploaded_models_share_labels_that_outlast_a_reload(page, url, tmp_path):
    for name, arrays in ARRAYS.items():
        np.savez(tmp_path / name, **arrays)
    page.goto(f"{url}/Data")
    page.locator("input[type=file]").set_input_files(sorted(tmp_path.glob("*.npz")))
    page.get_by_text("Loaded").first.wait_for()
    settle(page)
    go_to(page, "Compare")
    page.get_by_text("Models", exact=True).click()
    page.get_by_text("that decides nothing").wait_for()
    for count in ("1 label", "2 labels"):
        row = int(page.get_by_text("(counting from 0)").inner_text().split()[0])
        page.keyboard.press(str(TRUTH[row] + 1))
        page.get_by_text(f"after {count} on disputed rows").wait_for()
        settle(page)
    page.reload()
    page.get_by_text("after 2 labels on disputed rows").wait_for()
