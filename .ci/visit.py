"""Open every page of the dashboard on a local port, and fail if one shows an error."""

import socket
import sys
import time

from playwright.sync_api import expect, sync_playwright

from benchmarks.speed.browser import chromium, go_to

port = int(sys.argv[1])
for _ in range(600):
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            break
    time.sleep(0.1)

with sync_playwright() as playwright:
    page = chromium(playwright).new_page()
    page.set_default_timeout(120_000)
    page.goto(f"http://127.0.0.1:{port}")
    page.wait_for_selector(".js-plotly-plot")
    # Streamlit's own list of pages appears only if the packaged settings were not read.
    expect(page.get_by_test_id("stSidebarNav")).to_have_count(0)
    for name in (
        "Data",
        "Shift",
        "Explore λ",
        "Compare",
        "Label",
        "Decide",
        "Over time",
        "Export",
        "Present",
    ):
        go_to(page, name)
        expect(page.get_by_test_id("stException")).to_have_count(0)
