import os
import shutil
import warnings

import pytest
from playwright.sync_api import sync_playwright

from tests.experiments.play.support import serving
from tests.experiments.play.tabs import Tab

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def client():
    with serving("alphabeta") as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    names = [os.environ["CHECKERS_BROWSER"]] if os.getenv("CHECKERS_BROWSER") else BROWSERS
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        missing = f"found no {' or '.join(names)}; install Chromium, or set CHECKERS_BROWSER"
        if os.getenv("CHECKERS_REQUIRE_BROWSER"):
            pytest.fail(missing, pytrace=False)
        # Unlike the reason for a skip, a warning is shown in every summary.
        warnings.warn(f"the play page's browser tests were SKIPPED: {missing}", stacklevel=1)
        pytest.skip(missing)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def first_tab(browser, client):
    window = browser.new_context(viewport={"width": 1000, "height": 640})
    return Tab(window.new_page(), client.url)


@pytest.fixture
def tab(first_tab, client):
    first_tab.faults.clear()
    first_tab.page.emulate_media(reduced_motion="reduce")
    first_tab.visit(client.url)
    yield first_tab
    first_tab.page.unroute_all()
    assert not first_tab.faults


@pytest.fixture
def open_tab(first_tab, client):
    """Opens more tabs, by default in the same window."""
    tabs = []

    def open_tab(window=first_tab.page.context):
        tabs.append(Tab(window.new_page(), client.url))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
    assert not [fault for tab in tabs for fault in tab.faults]
