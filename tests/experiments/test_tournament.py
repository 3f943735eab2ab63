import json
import math
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match
from checkers_experiments.evaluation.statistics import elo_of, fit_ratings, score_interval
from checkers_experiments.tournament import play_tournament
from checkers_experiments.tournament.ratings import Rating, _refit, rate
from checkers_experiments.training import RunConfig, train

FIELD = ["random", "alphabeta:depth=4", "alphabeta:depth=1"]


@pytest.fixture(scope="module")
def round_robin():
    return play_tournament(FIELD, "american6", pairs=8, seed=4, workers=0)


def test_every_meeting_is_a_plain_match(round_robin):
    for (a, b), match in zip(combinations(FIELD, 2), round_robin.matches, strict=True):
        assert match == play_match(a, b, "american6", 8, 4).to_dict() | {"a": a, "b": b}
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
    assert main(["tournament", "random", "greedy", "[red]$x^$.py", *options]) == 1
    out, err = capsys.readouterr()
    assert "american6, 4 games" in out and "[red]$x^$.py" in out and "unknown" in out
    assert err.count("against [red]$x^$.py: ") == 2
    assert Image.open("t.png").width > 1000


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
        ("random greedy --plot nowhere/plot.png", "existing folder"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals(arguments, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["tournament", *arguments.split(), "--workers", "0"]) == 2
    assert complaint in capsys.readouterr().err


def test_two_players_get_about_the_interval_of_a_match():
    counts = [5, 20, 90, 30, 15]
    _, (rating, low, high) = rate(2, {(1, 0): np.repeat(np.linspace(0, 1, 5), counts)}, anchor=0)
    assert rating == pytest.approx(elo_of(87.5 / 160), abs=1)
    assert (low, high) == pytest.approx(tuple(map(elo_of, score_interval(counts))), abs=3)


def test_draws_sweeps_and_replays_leave_doubt():
    level = {(0, 1): [0.5] * 50}
    _, (rating, low, high) = rate(2, level, anchor=0)
    assert rating == pytest.approx(0, abs=1e-3) and -20 < low < -10 and 10 < high < 20
    assert rate(2, level, anchor=0, distinct=0.1)[1].high > 5 * high
    winner, _, loser, absent = rate(4, {(0, 1): [1] * 50, (1, 2): [1] * 50}, anchor=1)
    assert 400 < winner.low < winner.rating and winner.high is None
    assert loser.low is None and loser.rating < loser.high < -400
    assert absent == Rating(None, None, None)


def test_the_bootstraps_solver_finds_known_ratings():
    truth = np.array([0, 900, -350, 20.0])
    points = 1e6 / (1 + 10 ** ((truth - truth[:, None]) / 400)) * (1 - np.eye(4))
    assert _refit(points[None], np.zeros(4))[0] == pytest.approx(truth, abs=0.01)
    assert fit_ratings(points) == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize(
    ("ratings", "drawish"), [([0, 0, 30], 0.9), ([0, 80, 200], 0.4), ([0, 350, 700], 0.3)]
)
def test_intervals_cover_the_true_ratings(ratings, drawish):
    chance, covered = np.random.default_rng(0), []

    def pair_scores(lead):
        score = 1 / (1 + 10 ** (-lead / 400))
        draw = 2 * drawish * min(score, 1 - score)
        odds = [1 - score - draw / 2, draw, score - draw / 2]
        return chance.choice([0, 0.5, 1], (20, 2), p=odds).mean(axis=1)

    for _ in range(50):
        scores = {
            (a, b): pair_scores(ratings[a] - ratings[b]) for a, b in combinations(range(3), 2)
        }
        for (_, low, high), truth in zip(rate(3, scores, anchor=0)[1:], ratings[1:], strict=True):
            covered.append((low or -math.inf) <= truth <= (high or math.inf))
    assert np.mean(covered) >= 0.92
