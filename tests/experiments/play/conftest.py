import os
import shutil
import warnings

import pytest
from numba.core.event import install_recorder
from playwright.sync_api import sync_playwright

from tests.experiments.play.support import serving, warm_up
from tests.experiments.play.tabs import Tab

PROGRAMS = {  # the variable that may name each browser, and its usual names
    "chromium": ("CHECKERS_BROWSER", ["chromium", "chromium-browser", "google-chrome"]),
    "firefox": ("CHECKERS_FIREFOX", ["firefox-esr", "firefox"]),
}
# Neither browser may call its maker's services.
LAUNCH_OPTIONS = {
    "chromium": {
        "args": [
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ]
    },
    "firefox": {
        "channel": "moz-firefox",  # a stock Firefox, through WebDriver BiDi
        "env": os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},  # for services.settings.server
        "firefox_user_prefs": {
            "network.dns.disabled": True,
            "network.trr.mode": 5,
            "network.captive-portal-service.enabled": False,
            "services.settings.server": "data:,#remote-settings-dummy/v1",
            "browser.region.network.url": "",
            "dom.push.connection.enabled": False,
            "extensions.systemAddon.update.enabled": False,
            "browser.download.alwaysOpenPanel": False,  # it would keep the focus from the page
        },
    },
}


@pytest.fixture(scope="module")
def client():
    with serving("alphabeta") as client:
        yield client


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def warm_server():
    with serving("alphabeta") as client:
        warm_up(client)


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def browser(request, downloads):
    variable, names = PROGRAMS[request.param]
    names = [os.environ[variable]] if os.getenv(variable) else names
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        missing = f"found no {' or '.join(names)}; install {request.param}, or set {variable}"
        if os.getenv("CHECKERS_REQUIRE_BROWSER"):
            pytest.fail(missing, pytrace=False)
        # Unlike the reason for a skip, a warning is shown in every summary.
        warnings.warn(f"the play page's browser tests were SKIPPED: {missing}", stacklevel=1)
        pytest.skip(missing)
    request.getfixturevalue("warm_server")
    with sync_playwright() as playwright:
        options = LAUNCH_OPTIONS[request.param] | {"downloads_path": downloads}
        browser = playwright[request.param].launch(executable_path=path, **options)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def first_tab(browser, client, downloads):
    return Tab(browser.new_context().new_page(), client.url, downloads)


@pytest.fixture
def no_new_kernels():
    with install_recorder("numba:compiler_lock") as uses:  # it is taken to load a cached one too
        yield
    assert not uses.buffer, "this test would time out on a cold cache; extend `warm_up`"


@pytest.fixture
def tab(first_tab, client, no_new_kernels):
    first_tab.faults.clear()
    first_tab.page.emulate_media(reduced_motion="reduce")
    first_tab.page.bring_to_front()  # or Firefox gives nothing the focus
    first_tab.resize(1000, 640)
    first_tab.visit(client.url)
    yield first_tab
    first_tab.page.unroute_all()
    assert not first_tab.faults


@pytest.fixture
def open_tab(first_tab, client, downloads, no_new_kernels):
    """Opens more tabs, by default in the same window."""
    tabs = []

    def open_tab(window=first_tab.page.context):
        tabs.append(Tab(window.new_page(), client.url, downloads))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
    assert not [fault for tab in tabs for fault in tab.faults]
