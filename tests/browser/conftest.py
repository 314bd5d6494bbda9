import os

import pytest

from benchmarks.speed.browser import chromium, dashboard

# In milliseconds. Shorten it to see a failure sooner.
TIMEOUT = int(os.environ.get("BROWSER_TIMEOUT", 120_000))


@pytest.fixture(scope="session")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    sync_api.expect.set_options(timeout=TIMEOUT)
    with sync_api.sync_playwright() as playwright:
        try:
            launched = chromium(playwright)
        except sync_api.Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("No Chromium: install it, or run `playwright install chromium`")
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def url(browser):
    with dashboard() as server:
        yield server.url


@pytest.fixture
def page(browser):
    """A new visitor. A script error or a request that leaves the machine fails the test."""
    faults = []

    def watch(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:")):
            faults.append(request.url)

    context = browser.new_context(viewport={"width": 1440, "height": 1500})
    context.set_default_timeout(TIMEOUT)
    context.on("request", watch)
    context.on("weberror", lambda error: faults.append(error.error))
    yield context.new_page()
    context.close()
    assert not faults
