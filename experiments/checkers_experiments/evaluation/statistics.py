"""Intervals for scores, and ratings.

The sample is the pair of games from one opening, which scores 0, 1/4, 1/2, 3/4 or 1. Intervals come
from the profile likelihood of the mean of those five counts. Unlike the normal interval, it keeps
its coverage in the drawish and the lopsided matches that are usual in checkers.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import expit

from checkers_env.engine.records import Array

PAIR_SCORES = np.linspace(0, 1, 5)
EMPTY_CELL = 0.001
ELO_PER_LOGIT = 400 / math.log(10)

_CHI_SQUARED_95 = 3.841458820694124  # one degree of freedom
_PRIOR_DRAWS = 1.0  # imagined for each player, and shared among its opponents
_MOST_NEWTON_STEPS = 200


def elo_of(score: float) -> float | None:
    """Return the Elo difference at which this score is expected, or None for 0 and 1."""
    return ELO_PER_LOGIT * math.log(score / (1 - score)) if 0 < score < 1 else None


def score_interval(pair_counts: ArrayLike) -> tuple[float, float]:
    """Return the 95% confidence interval of a match's mean score, as `(low, high)`.

    Args:
        pair_counts: The numbers of pairs of games with a mean score of 0, 1/4, 1/2, 3/4 and 1, as
            in `MatchResult.pair_counts`. With one row per opponent, the interval is for the mean
            over all the pairs.
    """
    counts = np.atleast_2d(np.asarray(pair_counts, float))
    if counts.shape[1:] != (5,) or not ((counts >= 0).all() and (counts.sum(axis=1) > 0).all()):
        raise ValueError(f"expected five counts of pairs, not all zero, but got {counts.tolist()}")
    return _lowest_mean(counts), 1 - _lowest_mean(counts[:, ::-1])


def _lowest_mean(counts: Array) -> float:
    if not counts[:, 1:].any():
        return 0.0
    counts = np.where(counts > 0, counts, EMPTY_CELL)
    pairs = counts.sum(axis=1)
    observed = counts / pairs[:, None]

    def tilted(pull: float) -> Array:
        return np.array([_tilt(shares, pull) for shares in observed])

    def excess_deviance(log_pull: float) -> float:
        deviance = 2 * (counts * np.log(observed / tilted(math.exp(log_pull)))).sum()
        return float(deviance - _CHI_SQUARED_95)

    pull = math.exp(brentq(excess_deviance, -20, 200))
    return float(np.average(tilted(pull) @ PAIR_SCORES, weights=pairs))


def _tilt(shares: Array, pull: float) -> Array:
    """The likeliest chances that have some lower mean. `pull` is the Lagrange multiplier."""
    slope = pull * PAIR_SCORES
    offset = brentq(lambda at: (shares / (at + slope)).sum() - 1, shares[0] / 2, 2, xtol=1e-16)
    return shares / (offset + slope)


def fit_ratings(points: ArrayLike) -> Array:
    """Bradley-Terry ratings in Elo, with player 0 fixed at 0.

    `points[i][j]` is what player i scored against player j, a draw counting half. A weak prior
    keeps a clean sweep finite: each player is given one more game, a draw.
    """
    scored = np.asarray(points, float)
    met = scored + scored.T > 0
    if (
        len(scored) < 2
        or not np.linalg.matrix_power(met | np.eye(len(met), dtype=bool), len(met)).all()
    ):
        raise ValueError("ratings need games that link every player to the others")
    shared = met / met.sum(axis=1, keepdims=True)
    scored = scored + _PRIOR_DRAWS * (shared + shared.T) / 4
    return bradley_terry(scored[None], np.zeros(len(scored)))[0]


def bradley_terry(points: Array, start: Array) -> Array:
    """The likeliest ratings for each of a stack of tables of points, by Newton's method.

    It begins at the ratings `start`, and player 0 keeps its rating.
    """
    games = points + points.mT
    strength = np.tile(start / ELO_PER_LOGIT, (len(points), 1))
    for _ in range(_MOST_NEWTON_STEPS):
        expected = expit(strength[:, :, None] - strength[:, None, :])
        slope = (points - games * expected).sum(axis=2, keepdims=True)
        spread = games * expected * expected.mT
        curvature = np.eye(len(start)) * spread.sum(axis=2, keepdims=True) - spread
        step = np.linalg.solve(curvature[:, 1:, 1:], slope[:, 1:])[..., 0]
        longest = np.abs(step).max(axis=1, keepdims=True)
        strength[:, 1:] += step / np.maximum(longest, 1)  # a long step would overshoot
        if longest.max() < 1e-3:
            break
    return ELO_PER_LOGIT * strength


def performance(score: float, opponents: ArrayLike) -> float:
    """The likeliest rating for a mean score, strictly between 0 and 1, against these ratings.

    The games must be shared equally among the opponents.
    """
    ratings = np.asarray(opponents, float)

    def shortfall(rating: float) -> float:
        return float(score - expit((rating - ratings) / ELO_PER_LOGIT).mean())

    return float(brentq(shortfall, ratings.min() - 10_000, ratings.max() + 10_000))
