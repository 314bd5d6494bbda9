import pandas as pd
import pytest

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


def test_a_hurried_labeller_gets_the_rows_typed_and_loses_no_answer(page, url, tmp_path):
    page.goto(f"{url}/?demo=digits-sites&labels=false")
    size = page.get_by_label("Rows to label")
    page.get_by_text("A few labels settle it").click()
    page.get_by_role("button", name="None of these").click()
    expect(page.get_by_text("1 of about")).to_be_visible()
    for rows in (37, 37, 120):
        size.fill(str(rows))
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the sample").click()
        sheet = pd.read_csv(download.value.path())
        assert len(sheet) == rows
        assert sheet.label.dropna().tolist() == ["none of these"]
    sheet.loc[1:9, "label"] = "3"
    sheet.to_csv(tmp_path / "rows.csv", index=False)
    page.locator("input[type=file]").set_input_files(tmp_path / "rows.csv")
    expect(page.get_by_text("is fitted with 10 target labels")).to_be_visible()


def test_an_emptied_cost_keeps_its_value(page, url):
    page.goto(f"{url}/Decide?demo=synthetic&rule=costs")
    expect(page.get_by_text("An error costs 10 and a review 1;")).to_be_visible()
    page.get_by_label("Cost of an error").fill("")
    page.get_by_label("Cost of a review").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_text("An error costs 10 and a review 2;")).to_be_visible()
