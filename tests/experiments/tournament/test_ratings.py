import math
from itertools import combinations

import numpy as np
import pytest

from checkers_experiments.evaluation.statistics import (
    bradley_terry,
    elo_of,
    fit_ratings,
    score_interval,
)
from checkers_experiments.tournament.ratings import Rating, rate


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
    assert bradley_terry(points[None], np.zeros(4))[0] == pytest.approx(truth, abs=0.01)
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
