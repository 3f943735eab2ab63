import io
from contextlib import redirect_stderr, redirect_stdout

import pytest

from tests.faults.works import WORKS


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """Gives the folder in which a work has run once with no fault."""
    folders = {}

    def folder_of(name):
        if name not in folders:
            folder = tmp_path_factory.mktemp(name) / "out"
            # What it prints would reach whichever test happens to ask first.
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                WORKS[name].complete(folder)
            folders[name] = folder
        return folders[name]

    return folder_of
