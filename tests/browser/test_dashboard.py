import json
import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.speed.browser import dashboard, go_to, settle, upload
from tests.support import shifted_arrays
from transcal_core.cli import main

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

TRACES = """plots => plots.map(plot =>
    [...plot.querySelectorAll('.cartesianlayer .js-line')]
    .map(line => line.getAttribute('d')).join())"""


def metric(page, label):
    return (
        page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue").first
    )


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def drag_without_releasing(page, share):
    """Drag λ, and check that all three charts have changed while the button is still down."""
    plots = page.locator(".explorer .js-plotly-plot")
    expect(plots).to_have_count(3)
    before = plots.evaluate_all(TRACES)
    slider = page.locator(".explorer-slider")
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * share, box["y"] + box["height"] / 2, steps=5)
    page.wait_for_function(
        f"old => ({TRACES})([...document.querySelectorAll('.explorer .js-plotly-plot')])"
        ".every((now, i) => now !== old[i])",
        arg=before,
    )
    return page.locator(".explorer-lambda").inner_text()


def test_a_deep_link_after_a_cold_start_restores_the_view(page):
    with dashboard() as server:
        page.goto(f"{server.url}/Explore?demo=synthetic&lambda=0.25&t=3")
        expect(page.locator(".explorer-lambda")).to_have_text("λ = 0.25")
        expect(page.locator(".explorer-figure strong").first).to_have_text("3.00")
        go_to(page, "Overview")
        expect(page).to_have_url(re.compile("demo=synthetic"))
        go_to(page, "Explore λ")
        expect(page.locator(".explorer-lambda")).to_have_text("λ = 0.25")


def test_dragging_redraws_before_release_and_the_choice_can_be_adopted(page, url):
    page.goto(f"{url}/Explore?demo=synthetic")
    settle(page)
    shown = drag_without_releasing(page, 0.9)
    assert "lambda" not in page.url
    page.mouse.up()
    expect(page.get_by_role("button", name="Adopt")).to_contain_text(shown)
    page.keyboard.press("ArrowLeft")
    stepped = f"λ = {float(shown[4:]) - 0.01:.2f}"
    expect(page.get_by_role("button", name="Adopt")).to_contain_text(stepped)
    settle(page)
    temperature = page.locator(".explorer-figure strong").first.inner_text()
    page.get_by_role("button", name="Adopt").click()
    expect(page.get_by_text("Adopted.")).to_be_visible()
    go_to(page, "Overview")
    expect(metric(page, "Temperature T")).to_have_text(temperature)


def click_at(page, area, across, down):
    box = area.bounding_box()
    page.mouse.move(box["x"] + box["width"] * across, box["y"] + box["height"] * down, steps=3)
    page.wait_for_timeout(300)
    page.mouse.down()
    page.mouse.up()


def test_a_click_on_the_map_sets_t_and_lambda(page, url):
    page.goto(f"{url}/Explore?demo=synthetic")
    expect(page.locator(".explorer-lambda")).to_be_visible()
    settle(page)
    click_at(page, page.locator(".st-key-map .nsewdrag"), 0.85, 0.21)
    expect(page.locator(".explorer-lambda")).to_have_text("λ = 0.80")
    expect(page).to_have_url(re.compile(r"[?&]t=\d"))


def test_a_click_on_a_bar_shows_its_digits(page, url):
    page.goto(url)
    expect(metric(page, "ECE after")).to_be_visible()
    settle(page)
    click_at(page, page.locator(".st-key-before .nsewdrag").first, 0.96, 0.7)
    expect(page.locator(".pictures .wrong img").first).to_be_visible()


def test_users_text_stays_text(page, url, tmp_path):
    names = [
        "![a](http://127.0.0.1:1/a.png)",
        "<b>cat</b> *x* $y$",
        ":red[z] :smile: www.a.example -> %{x}",
    ]
    path = tmp_path / "odd.npz"
    np.savez(path, class_names=names, **shifted_arrays(classes=3))
    page.goto(f"{url}/Data")
    upload(page, path)
    listed = page.get_by_text("Classes: ")
    assert listed.inner_text().replace("\u2060", "") == f"Classes: {', '.join(names)}."
    assert listed.locator("*").count() == 0
    go_to(page, "Shift")
    expect(page.locator(".st-key-class-mix .xtick")).to_have_text(names)


def test_from_upload_to_report_to_the_command_line(page, url, tmp_path, capsys):
    arrays = shifted_arrays(rows=800)
    del arrays["target_labels"]
    task = tmp_path / "task.npz"
    np.savez(task, **arrays)

    page.goto(url)
    expect(metric(page, "ECE after")).to_be_visible()
    go_to(page, "Data")
    upload(page, task)
    go_to(page, "Overview")
    expect(page.get_by_text("is probably right").first).to_be_visible()
    temperature, accuracy = (
        metric(page, name).inner_text() for name in ("Temperature T", "Accuracy")
    )
    go_to(page, "Decide")
    page.get_by_role("slider").focus()
    for _ in range(10):
        page.keyboard.press("ArrowLeft")
    expect(page.get_by_text("from a confidence of 80%")).to_be_visible()
    settle(page)
    decision = page.locator(".st-key-lead").inner_text().strip()
    go_to(page, "Export")
    report, calibrator, probabilities = (
        download(page, f"Download {what}", tmp_path)
        for what in ("the report", "the calibrator", "CSV")
    )

    page.context.set_offline(True)
    page.goto(report.as_uri())
    expect(page.get_by_text(decision)).to_be_visible()
    cards = page.locator(".cards strong").all_inner_texts()
    assert (cards[2], cards[4]) == (accuracy, temperature)
    expect(page.locator(".chart.js-plotly-plot")).to_have_count(7)
    drag_without_releasing(page, 0.9)

    scores, output = tmp_path / "scores.npy", tmp_path / "calibrated.csv"
    np.save(scores, arrays["target_logits"])
    assert main(["apply", str(calibrator), str(scores), "-o", str(output)]) == 0
    applied = pd.read_csv(output)
    pd.testing.assert_frame_equal(applied, pd.read_csv(probabilities)[applied.columns])
    assert f", {round(1000 * (applied.confidence >= 0.8).mean())} are handled" in decision
    capsys.readouterr()
    assert main(["fit", str(task), "--json"]) == 0
    assert f"{json.loads(capsys.readouterr().out)['temperature']:.2f}" == temperature
