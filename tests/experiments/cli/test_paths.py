"""Paths as a shell hands them over, and paths that are wrong."""

import pytest

from checkers_experiments.cli.main import main

MATCH = "match random greedy --variant american6 --pairs 1"
TOURNAMENT = "tournament random greedy --variant american6 --pairs 1 --workers 0"
ANALYZE = "analyze --agent alphabeta:depth=1 --tables 0"


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "fens.txt").write_text("B:W13-18:B1-6")
    (tmp_path / "game.pdn").write_text("1. 11-15 *")


@pytest.mark.parametrize(
    "command",
    [
        f"{MATCH} --openings=~/fens.txt --pdn=~/made.pdn",
        f"{TOURNAMENT} --openings=~/fens.txt --out=~/new --plot=~/new/made.svg",
        f"{ANALYZE} start --picture=~/made.svg",
        f"{ANALYZE} ~/game.pdn --out=~/made.pdn",
    ],
)
def test_a_tilde_that_the_shell_left_is_the_home_folder(command, tmp_path):
    assert main(command.split()) == 0
    assert (tmp_path / command.rpartition("~/")[2]).is_file()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{MATCH} --openings absent.txt", "error: absent.txt: No such file or directory"),
        (f"{TOURNAMENT} --out fens.txt", "fens.txt is a file, and results need a folder"),
        ("benchmark algorithms --workers 0 --out fens.txt", "fens.txt is a file, and results"),
        ("train --run-dir fens.txt", "fens.txt is a file, and results need a folder"),
    ],
)
def test_a_wrong_path_is_named_in_plain_words(command, cause, capsys):
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err
