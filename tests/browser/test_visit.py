"""A visit survives a reload, Back leaves the page, and only this machine's names are answered."""

import http.client
from urllib.parse import urlsplit

import pytest

from benchmarks.speed.browser import go_to, settle, upload

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


def test_an_upload_outlives_a_reload_and_back_leaves_the_page(page, url, fixtures):
    page.goto(f"{url}/Data")
    upload(page, fixtures / "clean.npz")
    go_to(page, "Overview")
    for setting in ("Lay the estimate over the truth", "Measure with labels"):
        page.get_by_text(setting).click()
        settle(page)
    page.wait_for_url("**labels=false**")
    page.reload()
    expect(page.get_by_test_id("stMetric").first).to_contain_text("estimated")
    expect(page.get_by_test_id("stMain").get_by_text("clean", exact=True)).to_be_visible()
    link = page.url

    page.go_back()
    page.get_by_role("button", name="Forget this data set").click()
    page.get_by_role("button", name="Yes, forget it").click()
    page.wait_for_url("**demo=**")
    page.goto(link)
    expect(page.get_by_text("has expired or was forgotten")).to_be_visible()


@pytest.mark.parametrize(("host", "status"), [("localhost", 101), ("rebound.example", 403)])
def test_only_this_machines_names_are_answered(url, host, status):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    headers = {
        "Host": host,
        "Origin": f"http://{host}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    }
    connection.request("GET", "/_stcore/stream", headers=headers)
    assert connection.getresponse().status == status
    connection.close()
