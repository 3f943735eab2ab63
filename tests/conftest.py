import gc
import os
import signal
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"

# Tests run side by side, so torch's idle threads must not spin on the other process's core.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# A shell's background job starts with Ctrl-C ignored, and several tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """The libraries' millions of objects would be walked again and again while Numba compiles."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside truth beside the checkout."""
    if not (SHARED / "reference").is_dir():
        pytest.skip(f"no reference data in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def reference(shared):
    return shared / "reference"


@pytest.fixture(scope="session", autouse=True)
def _tablebases_apart(tmp_path_factory):
    """Keep the tests' tables out of the user's cache. Subprocesses inherit the folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHECKERS_TABLEBASES", str(tmp_path_factory.mktemp("tablebases")))
        yield
