from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize

from checkers_experiments.evaluation.statistics import (
    PAIR_SCORES,
    elo_of,
    fit_ratings,
    performance,
    score_interval,
)

EVEN = [0.08, 0.24, 0.36, 0.24, 0.08]
DRAWISH = [0.0, 0.03, 0.9, 0.06, 0.01]
LOPSIDED = [0.0, 0.0, 0.01, 0.06, 0.93]


def expected_score(lead):
    return 1 / (1 + 10 ** (-lead / 400))


def test_fifty_level_pairs_give_13_elo_either_way():
    assert [round(elo_of(end)) for end in score_interval([0, 0, 50, 0, 0])] == [-13, 13]


def test_fifty_double_wins_give_at_least_562():
    low, high = score_interval([0, 0, 0, 0, 50])
    assert (round(elo_of(low)), elo_of(high)) == (562, None)
    assert score_interval([50, 0, 0, 0, 0]) == pytest.approx((0, 1 - low))


@pytest.mark.parametrize("counts", [[[2, 5, 9, 3, 1]], [[1, 1, 2, 6, 10], [7, 9, 12, 1, 1]]])
def test_the_ends_are_where_a_general_optimiser_finds_them(counts):
    counts = np.array(counts)
    shares, weights = counts / counts.sum(1, keepdims=True), counts.sum(1) / counts.sum()

    def chances(logits):
        odds = np.exp(logits.reshape(counts.shape))
        return odds / odds.sum(1, keepdims=True)

    def slack(logits):
        return 1.96**2 - 2 * (counts * np.log(shares / chances(logits))).sum()

    def extreme(sign):
        def mean(logits):
            return sign * weights @ chances(logits) @ PAIR_SCORES

        within = {"type": "ineq", "fun": slack}
        return sign * minimize(mean, np.log(shares).ravel(), constraints=within, tol=1e-10).fun

    assert score_interval(counts) == pytest.approx((extreme(1), extreme(-1)), abs=1e-4)


def test_a_long_even_match_has_the_normal_interval():
    error = 1.96 * np.sqrt(np.dot(EVEN, (PAIR_SCORES - 0.5) ** 2) / 100_000)
    interval = score_interval(np.multiply(EVEN, 100_000))
    assert interval == pytest.approx((0.5 - error, 0.5 + error), abs=1e-6)


@pytest.mark.parametrize(
    ("chances", "pairs"),
    [
        *[([chances], pairs) for chances in (EVEN, DRAWISH, LOPSIDED) for pairs in (20, 156)],
        ([LOPSIDED, DRAWISH, EVEN], 32),
    ],
)
def test_intervals_cover_the_true_score(chances, pairs):
    truth, interval = np.mean(np.array(chances) @ PAIR_SCORES), cache(score_interval)
    matches = np.random.default_rng(0).multinomial(
        pairs, chances, (600 // len(chances), len(chances))
    )
    ends = [interval(tuple(map(tuple, counts))) for counts in matches.tolist()]
    assert np.mean([low <= truth <= high for low, high in ends]) >= 0.92


@pytest.mark.parametrize("counts", [[0] * 5, [1, 2, 3], [1, 1, -1, 1, 1]])
def test_bad_counts_are_refused(counts):
    with pytest.raises(ValueError, match="five counts"):
        score_interval(counts)


def test_ratings_are_recovered_from_their_expected_scores():
    truth = np.array([0, 150, -80, 700])
    points = 10**5 * expected_score(truth[:, None] - truth) * (1 - np.eye(4))
    assert fit_ratings(points) == pytest.approx(truth, abs=0.5)
    score = expected_score(320 - truth).mean()
    assert performance(score, truth) == pytest.approx(320, abs=0.01)


def test_a_clean_sweep_counts_one_more_draw():
    assert fit_ratings([[0, 0], [10, 0]])[1] == pytest.approx(elo_of(10.5 / 11))


def test_players_must_be_linked():
    with pytest.raises(ValueError, match="link every player"):
        fit_ratings([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]])
