"""No command writes over a file unasked, and none over its own input."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from checkers_agents import AgentError, AlphaBeta, load_agent
from checkers_agents.weights.shipped import find_weights
from checkers_env import read_pdn
from checkers_experiments.cli.main import main
from checkers_experiments.dataset import write_dataset
from checkers_experiments.evaluation import play_match

SMALL = "--variant american6 --pairs 1"
ANALYZE = "analyze --agent alphabeta:depth=1 --tables 0"
AGENT = """
import policy

class Agent:
    def choose(self, board):
        import late
        return board.legal_moves()[0]

def make_agent(book=None):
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
    for name in ("policy.py", "late.py", "book.bin"):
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
            for name in ("agent.py", "policy.py", "late.py", "book.bin")
        ),
    ],
)
def test_an_input_is_never_replaced(command, capsys):
    before = Path(command.split()[-1]).read_bytes()
    assert main([*command.split(), "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err
    assert Path(command.split()[-1]).read_bytes() == before


def test_a_matchs_record_says_how_far_each_checkpoint_was_trained():
    result = play_match("greedy", "run:sims=0", pairs=1, max_plies=2, pdn="m.pdn")
    checkpoint = result.to_dict()["checkpoint_b"]
    colors = set()
    for game in read_pdn("m.pdn"):
        (tag,) = (tag for tag in game.tags if tag.endswith("Checkpoint"))
        colors.add(color := tag.removesuffix("Checkpoint"))
        assert game.tags[color].startswith("run")
        assert game.tags[tag].startswith(f"{checkpoint['steps']:,} training steps")
    assert colors == {"Black", "White"}


def test_the_checkpoint_of_an_agent_object_is_an_input():
    with pytest.raises(FileExistsError, match="is an input"):
        play_match(load_agent("run:sims=0"), "random", pdn="run/model.safetensors", overwrite=True)


class Interrupted:
    """An agent during whose first move something else happens."""

    def __init__(self, event):
        self.events = [event]

    def choose(self, board):
        while self.events:
            self.events.pop()()
        return board.legal_moves()[0]


@pytest.mark.parametrize("overwrite", [False, True])
def test_two_datasets_with_one_name_are_both_kept(overwrite):
    if overwrite:
        Path("d.npz").write_text("older")
    slower = Interrupted(lambda: write_dataset("random", "d.npz", 7, overwrite=overwrite))
    with pytest.raises(FileExistsError, match=r"another process wrote d\.npz") as error:
        write_dataset(slower, "d.npz", 9, overwrite=overwrite)
    (spare,) = Path().glob("d.partial-*.npz")
    assert spare.name in str(error.value) and not list(Path().glob(".*"))
    for path, rows in (("d.npz", 7), (spare, 9)):
        with np.load(path) as arrays:
            assert len(arrays["action"]) == rows


@pytest.mark.parametrize("older", [None, "", "older"])
def test_two_matches_neither_share_a_file_nor_replace_each_others(older):
    if older is not None:
        Path("m.pdn").write_text(older)
    match = partial(play_match, variant="american6", pdn="m.pdn", overwrite=bool(older))
    with pytest.raises(FileExistsError, match=r"this result is in \S+m\.partial-"):
        match(Interrupted(lambda: match("random", "random", pairs=3)), "random", pairs=1)
    (spare,) = Path().glob("m.partial-*.pdn")
    assert len(list(read_pdn("m.pdn"))) == 6 and list(read_pdn(spare))


def test_a_match_whose_file_was_replaced_does_not_report_success():
    def replace(game, total):
        play_match("random", "random", "american6", 1, pdn="m.pdn", overwrite=True)

    with pytest.raises(FileExistsError, match=r"replaced m\.pdn during the match"):
        play_match("random", "random", "american6", 1, pdn="m.pdn", on_game=replace)


@pytest.mark.parametrize(
    "command",
    [
        f"tournament random greedy {SMALL} --workers 0 --plot new.svg",
        f"{ANALYZE} game.pdn --out new.pdn",
        f"{ANALYZE} game.pdn --picture new.svg",
        f"{ANALYZE} start --picture new.svg",
    ],
)
def test_a_file_that_appears_during_the_work_is_kept(command, monkeypatch, capsys):
    path, search = Path(command.split()[-1]), AlphaBeta._search

    def search_and_write(*arguments, **options):
        path.write_text("another's")
        return search(*arguments, **options)

    monkeypatch.setattr(AlphaBeta, "_search", search_and_write)
    assert main(command.replace("greedy", "alphabeta:depth=1").split()) == 2
    (spare,) = Path().glob(f"new.partial-*{path.suffix}")
    assert path.read_text() == "another's" and spare.read_text()
    assert spare.name in capsys.readouterr().err


def test_a_crashed_rerun_loses_neither_the_old_games_nor_the_new(capsys):
    def crash(game, total):
        raise AgentError("crash")

    play_match("random", "greedy", "american6", 3, pdn="games.pdn")
    with pytest.raises(AgentError):
        play_match("random", "random", pairs=3, pdn="games.pdn", overwrite=True, on_game=crash)
    (spare,) = Path().glob("games.partial-*.pdn")
    assert [len(list(read_pdn(file))) for file in ("games.pdn", spare)] == [6, 1]
    assert spare.name in capsys.readouterr().err
