import io
import json
import math
import shutil
from functools import partial
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from rich.console import Console

from checkers_agents import load_agent
from checkers_agents.weights.saved import CheckpointInfo
from checkers_agents.weights.shipped import find_weights
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match
from checkers_experiments.tournament import Standing, Tournament, play_tournament, standings_table
from checkers_experiments.training import RunConfig, train

FIELD = ["random", "alphabeta:depth=4", "alphabeta:depth=1"]
IN_PROCESS = {"workers": 0, "move_timeout": math.inf}


@pytest.fixture(scope="module")
def round_robin():
    return play_tournament(FIELD, "american6", pairs=8, seed=4, workers=0)


def test_every_meeting_is_a_plain_match(round_robin):
    for (a, b), match in zip(combinations(FIELD, 2), round_robin.matches, strict=True):
        assert match == play_match(a, b, "american6", 8, 4).to_dict(timed=False) | {"a": a, "b": b}
    best, middle, worst = round_robin.standings
    assert [worst.agent, best.agent, middle.agent] == FIELD
    assert best.rating > middle.rating > middle.rating_low > worst.rating == 0
    scores = np.array(round_robin.scores, float)
    assert scores[0, 1] == round_robin.matches[2]["score"]
    assert np.nanmean(scores, axis=1) == pytest.approx([best.score, middle.score, worst.score])
    assert all(row.wins + row.draws + row.losses == 32 for row in round_robin.standings)


def test_two_processes_give_the_same_result(round_robin, capsys):
    options = ["--variant", "american6", "--pairs", "8", "--seed", "4", "--workers", "2", "--json"]
    assert main(["tournament", *FIELD, *options]) == 0
    assert json.loads(capsys.readouterr().out) == round_robin.to_dict()


def test_a_run_enters_all_its_checkpoints(tmp_path):
    tiny = {"network.width": 8, "learner.games": 16, "learner.rollout": 8, "steps": 384}
    checks = {"variant": "american6", "monitor.checks": 3, "monitor.opponents": [], "threads": 1}
    train(RunConfig().updated({"learner.name": "ppo"} | tiny | checks), tmp_path)
    run = f"{tmp_path}:sims=0"
    alone = play_tournament([run], pairs=1, workers=0)
    assert sorted(row.steps for row in alone.standings) == [128, 256, 384]
    assert alone.variant == "american6" and alone.anchor.endswith("0128.safetensors:sims=0")

    options = {"gauntlet": True, "checkpoints": True, "anchor": "greedy", "workers": 0}
    gauntlet = play_tournament([run, "random", "greedy"], pairs=1, **options)
    assert [match["b"] for match in gauntlet.matches] == ["random", "greedy"] * 3
    assert next(row.rating for row in gauntlet.standings if row.agent == "greedy") == 0
    curve = gauntlet.plot().axes[2].lines
    assert any(list(line.get_xdata()) == [128, 256, 384] for line in curve)
    with pytest.raises(ValueError, match="made for american6, and cannot play german"):
        play_tournament([run], "german", workers=0)


def test_a_failing_agent_costs_only_its_own_matches(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "[red]$x^$.py").write_text(
        "class Bad:\n    def choose(self, board): return '1-1'\ndef make_agent(): return Bad()"
    )
    options = ["--variant", "american6", "--pairs", "2", "--workers", "0", "--plot", "t.png"]
    options += ["--move-timeout", "inf"]
    assert main(["tournament", "[red]$x^$.py", "random", "greedy", *options]) == 1
    out, err = capsys.readouterr()
    assert "american6, 4 games" in out and "[red]$x^$.py" in out and "unknown" in out
    assert err.count("error: [red]$x^$.py against ") == 2
    (anchor,) = (line for line in out.splitlines() if "anchor" in line)
    assert "random" in anchor and out.count("unknown") == 1
    assert Image.open("t.png").width > 1000


def test_objects_that_do_not_pickle_play_beside_names(round_robin, capsys):
    def wrap(bot):
        return SimpleNamespace(choose=lambda board: bot.choose(board), aids=("a bot",))

    deep, shallow = (wrap(load_agent(name)) for name in FIELD[1:])
    result = play_tournament(["random", deep, shallow], "american6", 8, 4, anchor=deep, workers=1)
    assert result.matches[2]["pair_counts"] == round_robin.matches[2]["pair_counts"]
    assert [(row.agent, row.aids) for row in result.standings] == [
        ("SimpleNamespace", ("a bot",)),
        ("SimpleNamespace (2)", ("a bot",)),
        ("random", ()),
    ]
    assert result.standings[0].rating == 0 and result.matches[0]["aids_b"] == ["a bot"]
    Console().print(standings_table(result))
    assert "Aids of #1-2: a bot" in capsys.readouterr().out


def test_the_standings_say_once_what_checkpoints_share():
    def standing(source, steps, finished, aids=("exposure input",), earlier=512):
        weights = CheckpointInfo(steps, earlier, finished)
        return Standing(f"{source}{steps}", source, steps, 0, -9, 9, 1, 0, 1, aids, weights)

    rows = [standing("run", 1000 * n, n == 10) for n in (9, 10, *range(8, 0, -1))]
    rows.append(standing("other", 7, True, ("[red]a book",), earlier=64))
    console = Console(file=io.StringIO(), width=80)
    console.print(standings_table(Tournament("american", 0, "run1000", tuple(rows), (), ())))
    lines = [line.strip() for line in console.file.getvalue().splitlines()]
    assert lines[-4:] == [
        "The number after @ is the agent's training steps.",
        "Weights of #1-10: also trained for 512 steps in earlier runs",
        "Weights of #1, #3-10: saved while the run was unfinished",
        "Aids of #1-10: exposure input",
    ]
    of_the_run, of_the_other = lines[4:14], " ".join(lines[14:-5])
    assert all(row.label in line for row, line in zip(rows, of_the_run, strict=False))
    assert all(fact in of_the_other for fact in ("other @ 7", "for 64", "Aids: [red]a book"))


def test_a_model_that_is_replaced_meanwhile_plays_with_its_first_weights(tmp_path):
    model = Path(shutil.copyfile(find_weights("pretrained"), tmp_path / "model.safetensors"))
    field = [f"{tmp_path}:sims=0", "random", "greedy"]
    expected = play_tournament(field, pairs=1, workers=0)
    result = play_tournament(field, pairs=1, workers=0, on_match=lambda *_: model.write_text("new"))
    assert result == expected and not result.failures


def test_the_matches_of_an_agent_file_are_never_reused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "from checkers_agents import AlphaBeta\n"
        "def make_agent():\n    with open('depth') as file: return AlphaBeta(int(file.read()))"
    )
    play = partial(play_tournament, ["mine.py", "random", "greedy"], "american6", 2, **IN_PROCESS)
    Path("depth").write_text("1")
    assert play(out="kept").reused == ()
    Path("depth").write_text("4")
    again = play(out="kept")
    assert again == play() and again.reused == (("random", "greedy"),)
    assert "reusing 1 of 3 matches from kept" in capsys.readouterr().err


@pytest.mark.parametrize("changed", ["mine.py", "policy.py", "book.txt", "run/model.safetensors"])
def test_an_agent_file_whose_inputs_change_plays_no_more(changed, tmp_path, monkeypatch):
    def edit(*_):
        Path(changed).write_text(Path(changed).read_text() + "\n")

    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("from policy import make_agent\n")
    Path("policy.py").write_text(
        "from checkers_agents import Random\n"
        "def make_agent(book, teacher, log):\n"
        "    with open(log, 'a') as file: return Random(seed=file.write('loaded'))"
    )
    Path("run").mkdir()
    for name in ("book.txt", "run/model.safetensors"):
        Path(name).write_text("1")
    field = ["mine.py:book=book.txt,teacher=run,log=new.txt", "random", "greedy"]
    (failure,) = play_tournament(field, "american6", 1, on_match=edit, **IN_PROCESS).failures
    assert "against greedy" in failure
    assert failure.endswith(f"{changed.partition('/')[0]} has changed")


def test_an_interrupted_tournament_plays_only_the_rest(round_robin, tmp_path, monkeypatch):
    def interrupt(ended, total):
        raise KeyboardInterrupt

    def play(**options):
        return play_tournament(FIELD, "american6", 8, 4, out=tmp_path, workers=0, **options)

    with pytest.raises(KeyboardInterrupt):
        play(on_match=interrupt)
    spy = Mock(wraps=play_match)
    monkeypatch.setattr("checkers_experiments.tournament.playing.play_match", spy)
    assert play() == play() == round_robin
    assert spy.call_count == 2


def test_a_kept_match_serves_only_the_same_question(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent, openings = tmp_path / "mine.py", tmp_path / "openings.pdn"
    agent.write_text("from checkers_agents import Random as make_agent")
    openings.write_text("1. 11-15 *")

    def matches_kept(**changes):
        options = {"pairs": 1, "openings": openings, "out": "kept", **IN_PROCESS} | changes
        play_tournament(["mine.py", "random", "greedy"], **options)
        return len(list((tmp_path / "kept").glob("*.json")))

    assert [matches_kept(), matches_kept(), matches_kept(seed=1)] == [1, 1, 2]
    agent.write_text("from checkers_agents import Greedy as make_agent")
    assert matches_kept() == 2
    openings.write_text("1. 9-13 *")
    assert [matches_kept(), matches_kept(pairs=2)] == [3, 4]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("random", "from 2 to 100 agents"),
        (" ".join(f"random:seed={seed}" for seed in range(101)), "not 101"),
        (".", "no checkpoints in"),
        ("random greedy random", "random is listed twice"),
        ("random gredy", "did you mean 'greedy'"),
        ("random greedy --anchor mcts", "unknown anchor"),
        ("random greedy --pairs 0", "pairs must be"),
        ("random greedy --openings none.pdn", "none.pdn"),
        ("random greedy --plot plot.txt", "must end in .png"),
        ("random greedy --plot plot.pgf", "must end in .png"),
        ("random greedy --plot nowhere/plot.png", "existing folder"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals(arguments, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["tournament", *arguments.split(), "--workers", "0"]) == 2
    assert complaint in capsys.readouterr().err
