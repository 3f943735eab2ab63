import pytest

from tests.faults.works import WORKS


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """Gives the folder in which a work has run once with no fault."""
    folders = {}

    def folder_of(name):
        if name not in folders:
            folder = tmp_path_factory.mktemp(name) / "out"
            WORKS[name].complete(folder)
            folders[name] = folder
        return folders[name]

    return folder_of
