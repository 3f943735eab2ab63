"""No command writes over a file unasked, and none over its own input."""

import json
import shutil
from pathlib import Path

import pytest

from checkers_agents import AgentError, load_agent
from checkers_agents.paths import find_weights
from checkers_env import read_pdn
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match

SMALL = "--variant american6 --pairs 1"
ANALYZE = "analyze --agent alphabeta:depth=1 --tables 0"
AGENT = """
import policy

class Agent:
    def choose(self, board):
        open("late.txt").close()
        return board.legal_moves()[0]

def make_agent(book=None):
    open("weights.txt").close()
    return Agent()
"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("game.pdn").write_text("1. 11-15 *")
    Path("run").mkdir()
    shutil.copyfile(find_weights("pretrained"), "run/model.safetensors")
    row = dict.fromkeys(("iterations", "steps", "evaluations", "seconds", "losses/loss"), 1)
    Path("run/metrics.jsonl").write_text(json.dumps(row) + "\n")
    Path("agent.py").write_text(AGENT)
    for name in ("policy.py", "weights.txt", "late.txt", "book.bin"):
        Path(name).write_text("# mine")


@pytest.mark.parametrize(
    "command",
    [
        f"match random greedy {SMALL} --pdn old.pdn",
        f"tournament random greedy {SMALL} --workers 0 --plot old.svg",
        f"tournament random greedy {SMALL} --workers 0 --out . --plot old.svg",
        f"{ANALYZE} game.pdn --out old.pdn",
        f"{ANALYZE} start --picture old.svg",
        "plot run --out old.svg",
    ],
)
def test_a_file_is_replaced_only_with_overwrite(command, capsys):
    (old := Path(command.split()[-1])).write_text("older")
    assert main(command.split()) == 2
    assert "--overwrite" in capsys.readouterr().err and old.read_text() == "older"
    assert main([*command.split(), "--overwrite"]) == 0
    assert "older" not in old.read_text() and not list(Path().glob("*partial*"))


@pytest.mark.parametrize(
    "command",
    [
        "match random run:sims=0 --pdn run/model.safetensors",
        "analyze game.pdn --agent run --out run/model.safetensors",
        *(
            f"match agent.py:book=book.bin random {SMALL} --move-timeout inf --pdn {name}"
            for name in ("agent.py", "policy.py", "weights.txt", "late.txt", "book.bin")
        ),
    ],
)
def test_an_input_is_never_replaced(command, capsys):
    before = Path(command.split()[-1]).read_bytes()
    assert main([*command.split(), "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err
    assert Path(command.split()[-1]).read_bytes() == before


def test_the_checkpoint_of_an_agent_object_is_an_input():
    with pytest.raises(FileExistsError, match="is an input"):
        play_match(load_agent("run:sims=0"), "random", pdn="run/model.safetensors", overwrite=True)


def test_a_crashed_rerun_loses_neither_the_old_games_nor_the_new(capsys):
    def crash(game, total):
        raise AgentError("crash")

    play_match("random", "greedy", "american6", 3, pdn="games.pdn")
    with pytest.raises(AgentError):
        play_match("random", "random", pairs=3, pdn="games.pdn", overwrite=True, on_game=crash)
    (partial,) = Path().glob("games.partial-*.pdn")
    assert [len(list(read_pdn(file))) for file in ("games.pdn", partial)] == [6, 1]
    assert partial.name in capsys.readouterr().err
