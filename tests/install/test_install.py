"""The commands work from a read-only install, outside the checkout.

A wheel is checked with the checkout's compiled kernels. Under `slow`, the last commit is installed
from its git URL, and compiles everything anew.
"""

import json
import re
import sys
import zipfile

import pytest

from tests.experiments.play.support import Client
from tests.install.support import ROOT, SOURCES, Install, python, set_writable

SMALL_RUN = [
    "--steps=1024",
    "--threads=1",
    "--learner.games=32",
    "--learner.rollout=8",
    "--learner.batch-size=128",
    "--starts.endgame-share=0",
    "--monitor.checks=0",
    "--monitor.final-pairs=0",
]
WHERE_AND_WRITABLE = """
import importlib.util, os, sys
for name in sys.argv[1:]:
    folder = os.path.dirname(importlib.util.find_spec(name).origin)
    print(folder, os.access(folder, os.W_OK))
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, so that a file missing from either one shows."""
    folder = tmp_path_factory.mktemp("dist")
    python("-m", "hatchling", "build", "--target", "sdist", "--directory", folder)
    python("-m", "tarfile", "--extract", *folder.glob("*.tar.gz"), folder / "unpacked")
    (source,) = (folder / "unpacked").iterdir()
    python("-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=source)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=pytest.mark.slow)])
def install(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "git":
        installed = Install(f"git+{ROOT.as_uri()}", folder)
    else:
        installed = Install(request.getfixturevalue("wheel"), folder)
        installed.borrow_kernels()
    yield installed
    set_writable(installed.site, True)


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(wheel):
    expected = {
        f"{name}/{path.relative_to(source).as_posix()}"
        for name, source in SOURCES.items()
        for path in source.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_it_is_the_install_that_is_imported_and_it_is_read_only(install):
    packages = [name for name in SOURCES if "/" not in name]
    found = install.run(sys.executable, "-c", WHERE_AND_WRITABLE, *packages)
    assert found.splitlines() == [f"{install.site / name} False" for name in packages]


def test_a_preset_trains(install):
    install.run(install.checkers, "train", "quick", "--run-dir", "run", *SMALL_RUN)
    last_row = (install.work / "run/metrics.jsonl").read_text().splitlines()[-1]
    assert json.loads(last_row)["steps"] >= 1024
    assert (install.work / "run/model.safetensors").is_file()


def test_the_pretrained_agent_is_evaluated(install):
    sizes = "--pairs=1", "--exam-pieces=3", "--exam-positions=4"
    printed = install.run(install.checkers, "evaluate", "pretrained:sims=0", *sizes, "--json")
    assert json.loads(printed)["rating_low"] > 500  # where random is 0
    assert json.loads(printed)["puzzles"]["accuracy"] > 0.5
    assert list(install.home.rglob("*.table"))


def test_the_page_is_served_and_the_pretrained_agent_answers(install):
    with install.start(install.checkers, "play", "--port=0", "--no-browser") as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())
            assert address, server.stderr.read()
            client = Client(address[0])
            page = client.send("GET", "/").body.decode()
            files = re.findall(r'(?:src|href)="/?([^"#:]+\.(?:js|css|svg))"', page)
            assert {client.send("GET", f"/{file}").status for file in files} == {200}
            reply = client.ask("move", player={"agent": "pretrained", "level": 1})
            assert re.fullmatch(r"\d+-\d+", reply["move"])
        finally:
            server.terminate()


@pytest.mark.slow
def test_a_suite_writes_its_report(install):
    suite = ROOT / "tests/formats/version1/suite.toml"
    install.run(install.checkers, "benchmark", suite, "--out=suite", "--workers=0")
    assert "PPO" in (install.work / "suite/report.html").read_text()


@pytest.mark.slow
def test_a_shipped_suite_is_found_even_with_no_folder_for_a_cache(install):
    command = install.checkers, "benchmark", "algorithms", "--dry-run"
    assert "AlphaZero" in install.run(*command, home=install.site)


@pytest.mark.slow
def test_kernels_compile_with_no_folder_for_a_cache(install):
    assert " 302 " in install.run(install.checkers, "perft", "3", home=install.site)
