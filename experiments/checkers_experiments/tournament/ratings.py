"""One Bradley-Terry fit for all players, with intervals from a Bayesian bootstrap of openings.

All meetings play the same openings, so an opening has the same weight in all of them. An ordinary
bootstrap would have no spread after a clean sweep or a row of draws. So, as under Jeffreys' prior,
each player is also given half a pair won and half a pair lost, shared among its opponents.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from checkers_agents.weights.saved import CheckpointInfo
from checkers_env.engine.records import Array
from checkers_experiments.evaluation.statistics import bradley_terry, fit_ratings

PairScores = Mapping[tuple[int, int], Sequence[float]]  # the first player's, opening by opening

_RESAMPLES, _AT_ONCE = 2000, 100
_IMAGINED_PAIRS = 0.5
_LEAST_POINTS = 1e-4  # keeps every fit finite


class Rating(NamedTuple):
    """In Elo, with its 95% interval. None is unbounded, or unknown for want of games."""

    rating: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Standing:
    """One agent's row in the standings of a tournament.

    Attributes:
        agent: The agent's name.
        source: The name as it was listed. For one of a run's checkpoints, it is the run folder.
        steps: The training steps of such a checkpoint, and otherwise None.
        rating: The Elo rating, or None if no finished matches connect the agent to the anchor.
        rating_low: The lower end of the 95% interval, or None if it is unbounded or unknown.
        rating_high: The upper end of the 95% interval, or None if it is unbounded or unknown.
        wins: The number of games that the agent won, in all its matches.
        draws: The number that it drew.
        losses: The number that it lost.
        aids: The help that the agent had, such as a search or endgame tables.
        checkpoint: How far the agent was trained, if it is a checkpoint.
    """

    agent: str
    source: str
    steps: int | None
    rating: float | None
    rating_low: float | None
    rating_high: float | None
    wins: int
    draws: int
    losses: int
    aids: tuple[str, ...] = ()
    checkpoint: CheckpointInfo | None = None

    @property
    def label(self) -> str:
        """A short name for display, which includes a checkpoint's training steps."""
        if self.steps is not None:
            return f"{self.source} @ {self.steps:,}"
        if not self.checkpoint or self.checkpoint.steps is None:
            return self.agent
        unfinished = " (unfinished)" * (self.checkpoint.finished is False)
        return f"{self.agent} @ {self.checkpoint.steps:,}{unfinished}"

    @property
    def score(self) -> float | None:
        """The mean score per game, or None if the agent finished no games."""
        games = self.wins + self.draws + self.losses
        return (self.wins + self.draws / 2) / games if games else None


def rate(players: int, scores: PairScores, anchor: int, distinct: float = 1.0) -> list[Rating]:
    """Ratings with `anchor` at 0. `distinct` is the share of pairs that were not replays."""
    points = np.zeros((players, players))
    for (a, b), pairs in scores.items():
        points[a, b], points[b, a] = 2 * sum(pairs), 2 * (len(pairs) - sum(pairs))
    linked = _reached(points + points.T, anchor)
    linked[anchor] = False
    order = [anchor, *np.flatnonzero(linked).tolist()]
    ratings = {anchor: Rating(0.0, 0.0, 0.0)}
    if len(order) > 1:
        fitted = fit_ratings(points[np.ix_(order, order)])
        among = {
            (order.index(a), order.index(b)): pairs
            for (a, b), pairs in scores.items()
            if a in order
        }
        lows, highs = np.quantile(_resample(among, fitted, distinct), [0.025, 0.975], axis=0)
        # A rating has an upper bound only if the anchor scored against that player, directly or
        # through a chain of other players.
        has_ceiling, has_floor = _reached(points, anchor), _reached(points.T, anchor)
        for player, rating, low, high in list(zip(order, fitted, lows, highs, strict=True))[1:]:
            ratings[player] = Rating(
                float(rating),
                float(min(low, rating)) if has_floor[player] else None,
                float(max(high, rating)) if has_ceiling[player] else None,
            )
    return [ratings.get(player, Rating()) for player in range(players)]


def _reached(points: Array, start: int) -> Array:
    return np.isfinite(shortest_path(points > 0, indices=start))


def _resample(scores: PairScores, fitted: Array, distinct: float) -> Array:
    """A row of ratings for each draw of weights."""
    rng, players = np.random.default_rng(0), len(fitted)
    (a, b), pairs = np.array(list(scores)).T, np.array(list(scores.values()))
    opponents = np.bincount(np.append(a, b))
    imagined = _IMAGINED_PAIRS * (1 / opponents[a] + 1 / opponents[b]) / 2
    rows = []
    for _ in range(_RESAMPLES // _AT_ONCE):
        weights = rng.gamma(distinct, size=(_AT_ONCE, pairs.shape[1]))
        won, lost = rng.gamma(imagined, size=(2, _AT_ONCE, len(a))) + _LEAST_POINTS
        points = np.zeros((_AT_ONCE, players, players))
        points[:, a, b], points[:, b, a] = weights @ pairs.T + won, weights @ (1 - pairs.T) + lost
        rows.append(bradley_terry(points, fitted))
    return np.concatenate(rows)
