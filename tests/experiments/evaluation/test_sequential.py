import json
import math

import numpy as np
import pytest
from scipy.optimize import minimize

from checkers_env import read_pdn
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import Sprt, play_match, standard_openings
from checkers_experiments.evaluation.sequential import next_look


def score_at(elo):
    return 1 / (1 + 10 ** (-elo / 400))


def test_the_ratio_is_that_of_two_constrained_fits():
    counts = np.array([4, 21, 60, 33, 9])

    def best_likelihood(elo):
        rows, totals = np.array([np.ones(5), np.linspace(0, 1, 5)]), [1, score_at(elo)]
        return -minimize(
            lambda chances: -counts @ np.log(chances),
            counts / counts.sum(),
            bounds=[(1e-6, 1)] * 5,
            constraints={"type": "eq", "fun": lambda chances: rows @ chances - totals},
            tol=1e-10,
        ).fun

    expected = best_likelihood(35) - best_likelihood(-10)
    assert Sprt(-10, 35).log_ratio(counts) == pytest.approx(expected, abs=1e-4)


def test_sweeps_give_walds_test_for_a_coin():
    sprt = Sprt(0, 100, alpha=0.01, beta=0.1)
    assert sprt.bounds == pytest.approx((math.log(0.1 / 0.99), math.log(0.9 / 0.01)))
    assert sprt.log_ratio([0, 0, 0, 0, 20]) == pytest.approx(20 * math.log(2 * score_at(100)), 1e-3)
    assert [sprt.verdict([0, 0, 0, 0, wins]) for wins in (18, 19)] == [None, "H1"]
    assert [sprt.verdict([losses, 0, 0, 0, 0]) for losses in (6, 7)] == [None, "H0"]
    assert Sprt(-1000, 1000).verdict([0, 0, 100_000, 0, 0]) is None


@pytest.mark.parametrize(
    ("sprt", "draws"),
    [
        (Sprt(0, 50), 0.2),
        (Sprt(0, 20), 0.92),
        (Sprt(300, 400), 0.15),
        (Sprt(-30, 0, 0.1, 0.2), 0.7),
    ],
)
def test_errors_are_no_more_frequent_than_asked_for(sprt, draws):
    chance = np.random.default_rng(0)

    def verdict(elo):
        game = [1 - score_at(elo) - draws / 2, draws, score_at(elo) - draws / 2]
        counts, decided = np.zeros(5, int), None
        while not decided:
            more = next_look(counts.sum()) - counts.sum()
            counts += chance.multinomial(more, np.convolve(game, game))
            decided = sprt.verdict(counts)
        return decided

    assert 0 < np.mean([verdict(sprt.elo0) == "H1" for _ in range(400)]) <= sprt.alpha
    assert 0 < np.mean([verdict(sprt.elo1) == "H0" for _ in range(400)]) <= sprt.beta


def test_a_match_stops_at_the_first_look_that_decides(tmp_path):
    sprt, pdn = Sprt(0, 50), tmp_path / "games.pdn"
    match = play_match("alphabeta:depth=2", "random", pairs=156, sprt=sprt, pdn=pdn)
    assert sprt.verdict([0, 0, 0, 0, 16]) is None  # so no first round can decide
    assert (match.verdict, match.games, match.openings) == ("H1", 64, 32)
    assert [game.number for game in match.played] == list(range(64))
    rounds = {f"{pair}.{game}" for pair in range(1, 33) for game in (1, 2)}
    assert {game.tags["Round"] for game in read_pdn(pdn)} == rounds
    # The list of openings is sorted by first move, and an early stop must not see only its start.
    assert len({game.opening.moves[0] for game in match.played}) >= 5


def test_replayed_games_decide_nothing():
    opening = standard_openings("american6", 1)
    players = "alphabeta:depth=4", "alphabeta:depth=1"
    match = play_match(*players, "american6", 40, openings=opening, sprt=Sprt(0, 200))
    assert match.sprt.verdict(match.pair_counts)
    assert (match.verdict, match.games, match.distinct_games) == (None, 80, 2)


def test_the_command_reports_the_verdict_and_the_bias(capsys):
    command = ["match", "random", "alphabeta:depth=2", "--variant", "american6", "--pairs", "40"]
    command += ["--sprt", "-100", "0", "--alpha", "0.1"]
    assert main([*command, "--json"]) == 0
    test = json.loads(capsys.readouterr().out)["sprt"]
    assert (test["elo0"], test["alpha"], test["verdict"]) == (-100, 0.1, "H0")
    assert test["log_ratio"] <= test["bounds"][0]
    assert main(command) == 0
    table = capsys.readouterr().out
    assert "H0 accepted" in table and "biases" in table


@pytest.mark.parametrize(
    "bad", [(20, 0), (5, 5), (0, math.nan), (0, 1e9), (0, 9, 0), (0, 9, 0.1, 0.5)]
)
def test_a_test_that_cannot_be_run_is_refused(bad):
    with pytest.raises(ValueError, match=r"lower first|between 0 and 0\.5"):
        Sprt(*bad)
