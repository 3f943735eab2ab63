import pytest

from checkers_experiments.benchmark import run_suite
from tests.experiments.benchmark.support import write_suite


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    """The small suite, run with no mishap in this process: its file, its folder and its result."""
    suite = write_suite(tmp_path_factory.mktemp("baseline"))
    out = suite.parent / "out"
    return suite, out, run_suite(suite, out, workers=0)
