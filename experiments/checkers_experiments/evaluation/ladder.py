"""One rating for an agent, from matches against a fixed ladder of opponents."""

import sys
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from checkers_agents import load_agent
from checkers_env import Board, Rules, get_rules, variant_name
from checkers_env.variants import Variant
from checkers_experiments.evaluation.match import Progress, checked_size, play_matches
from checkers_experiments.evaluation.openings import short_openings, standard_openings
from checkers_experiments.evaluation.players import Player, as_agent, limiting_moves, rules_for
from checkers_experiments.evaluation.results import FORMAT_VERSION, MatchResult
from checkers_experiments.evaluation.statistics import fit_ratings, performance, score_interval

LADDER_VERSION = 3  # goes up with any change to the rungs or to their ratings
RUNGS = (  # the first is the anchor, at 0
    "random:version=1",
    "greedy:version=1",
    "alphabeta:depth=1,version=1",
    "alphabeta:depth=2,version=1",
    "alphabeta:depth=4,version=1",
    "alphabeta:nodes=1500,version=1",
    "alphabeta:nodes=8000,version=1",
)
DEFAULT_PAIRS = 32  # against each rung

_MOST_RUNGS = 100
_MEASURING_PAIRS = 24
# What `measure_ladder` returns for each. It is repeatable, and the tests repeat it.
_MEASURED = {
    "american": [0, 102, 917, 1230, 1503, 1628, 1947],
    "german": [0, 43, 931, 1062, 1316, 1498, 1850],
    "international": [0, 43, 875, 1195, 1681, 1765, 2138],
    "russian": [0, -43, 847, 1107, 1441, 1548, 1829],
    "brazilian": [0, 0, 868, 1135, 1422, 1517, 1780],
    "turkish": [0, 57, 898, 1145, 1673, 1534, 1878],
    "american6": [0, 7, 722, 843, 1012, 1098, 1218],
}
# Rungs above the bots, each at the rating that `evaluate` gives it against the bots alone.
_NETWORKS = {"american": {"pretrained:sims=64": 2142}}


class Rung(NamedTuple):
    rating: int
    match: MatchResult  # from the rated agent's side


@dataclass(frozen=True)
class Evaluation:
    """An agent's rating on the ladder's scale, with its 95% interval. None is unbounded."""

    agent: str
    rules: Rules
    rating: float
    rating_low: float | None
    rating_high: float | None
    rungs: tuple[Rung, ...]

    @property
    def aids(self) -> tuple[str, ...]:
        """The help that the agent had, such as a search or endgame tables."""
        return self.rungs[0].match.aids_a

    def to_dict(self) -> dict[str, Any]:
        """What `checkers evaluate --json` prints."""
        return {
            "format": FORMAT_VERSION,
            "ladder": LADDER_VERSION,
            "agent": self.agent,
            "aids": list(self.aids),
            "variant": variant_name(self.rules),
            "rating": self.rating,
            "rating_low": self.rating_low,
            "rating_high": self.rating_high,
            "rungs": [
                {"rating": rating} | match.to_dict(timed=False) for rating, match in self.rungs
            ],
        }


def evaluate(
    agent: Player,
    variant: Variant | None = None,
    pairs: int = DEFAULT_PAIRS,
    seed: int = 0,
    *,
    on_game: Progress | None = None,
    bots_only: bool = False,
    move_timeout: float | None = None,
) -> Evaluation:
    """Play `pairs` pairs of games against every rung. Most arguments are those of `play_match`."""
    pairs, seed = checked_size(pairs, seed)
    with limiting_moves(move_timeout):
        player = as_agent(agent, seed)
    rules = rules_for([player], variant)
    rungs = dict(zip(RUNGS, ladder_ratings(rules), strict=True))
    rungs |= {} if bots_only else _NETWORKS.get(variant_name(rules), {})
    meetings = [
        (player, load_agent(name, seed + 1), _openings(rules, pairs, seed, step))
        for step, name in enumerate(rungs)
    ]
    with limiting_moves(move_timeout):
        matches = play_matches(meetings, seed, on_game=on_game)
    ratings, games = tuple(rungs.values()), sum(match.games for match in matches)
    score = sum(match.score * match.games for match in matches) / games
    low, high = score_interval([match.evidence for match in matches])
    return Evaluation(
        agent=matches[0].a,
        rules=rules,
        rating=performance(score, games, ratings),
        rating_low=performance(low, games, ratings) if low > 0 else None,
        rating_high=performance(high, games, ratings) if high < 1 else None,
        rungs=tuple(map(Rung, ratings, matches)),
    )


def _openings(rules: Rules, pairs: int, seed: int, step: int) -> list[Board]:
    """Each rung has its own, and no seed has those of another."""
    if seed == 0:
        return short_openings(rules, pairs, step)
    return standard_openings(rules, pairs, seed * _MOST_RUNGS + step)


@cache
def ladder_ratings(rules: Rules) -> tuple[int, ...]:
    """The bots' ratings: stored for the named rule sets, and measured on the spot for others."""
    name = variant_name(rules)
    if name in _MEASURED:
        return tuple(_MEASURED[name])
    print(f"checkers-env: rating the ladder's bots under {name}.", file=sys.stderr)
    return tuple(measure_ladder(rules))


def measure_ladder(variant: Variant, pairs: int = _MEASURING_PAIRS) -> list[int]:
    """The bots' ratings from one Bradley-Terry fit to a seeded round robin among them."""
    rules = get_rules(variant)
    bots = [load_agent(name, seed) for seed, name in enumerate(RUNGS)]
    meetings = list(combinations(range(len(bots)), 2))
    matches = [
        (bots[a], bots[b], short_openings(rules, pairs, seed))
        for seed, (a, b) in enumerate(meetings)
    ]
    points = np.zeros((len(bots), len(bots)))
    for (a, b), match in zip(meetings, play_matches(matches, seed=0), strict=True):
        points[a, b], points[b, a] = match.score * match.games, (1 - match.score) * match.games
    return [round(rating) for rating in fit_ratings(points).tolist()]
