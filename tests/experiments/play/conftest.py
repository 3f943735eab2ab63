import os
import shutil
import warnings

import pytest

from tests.experiments.play.support import serving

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
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield browser
        browser.close()
