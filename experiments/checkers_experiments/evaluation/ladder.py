"""The fixed ladder of opponents that defines the rating scale."""

import sys
from functools import cache

import numpy as np

from checkers_agents import load_agent
from checkers_env import VARIANTS, Rules, get_rules, variant_name
from checkers_env.variants import Variant
from checkers_experiments.evaluation.match import play_matches
from checkers_experiments.evaluation.openings import standard_openings
from checkers_experiments.evaluation.statistics import fit_ratings

LADDER_VERSION = 3  # goes up with any change to the rungs or to their ratings
RUNGS = (  # about in order of strength; the first is the anchor, at 0
    "random:version=1",
    "greedy:version=1",
    "noisy:epsilon=0.75,depth=1,version=1",
    "noisy:epsilon=0.55,depth=1,version=1",
    "noisy:epsilon=0.35,depth=1,version=1",
    "noisy:epsilon=0.2,depth=1,version=1",
    "noisy:epsilon=0.08,depth=1,version=1",
    "alphabeta:depth=1,version=1",
    "noisy:epsilon=0.05,depth=2,version=1",
    "alphabeta:depth=2,version=1",
    "alphabeta:depth=3,version=1",
    "alphabeta:depth=4,version=1",
    "alphabeta:nodes=1500,version=1",
    "champion:nodes=250,version=1",
    "alphabeta:nodes=4000,version=1",
    "alphabeta:nodes=8000,version=1",
    "champion:nodes=1000,version=1",
    "champion:nodes=3000,version=1",
    "champion:nodes=8000,version=1",
)
BOTS = tuple(name for name in RUNGS if not name.startswith("champion"))  # with no network

_NEIGHBOURS = 3  # that each rung meets above it, so that no rating rests on a lopsided match
_STORED_PAIRS, _DERIVED_PAIRS = 48, 24
# What `measure_ladder` returns for each. It is repeatable, and the tests repeat it.
_MEASURED = {
    "american": [
        0, 46, 144, 323, 507, 706, 871, 1070, 1134, 1280,
        1480, 1613, 1721, 1871, 1866, 1973, 2098, 2260, 2364,
    ],
    "german": [
        0, 19, 156, 293, 454, 640, 804, 933, 1003, 1106,
        1254, 1456, 1585, 1725, 1706, 1839, 1942, 2093, 2217,
    ],
    "international": [
        0, 36, 166, 338, 565, 755, 921, 1087, 1196, 1364,
        1572, 1777, 1828, 1972, 1977, 2122, 2264, 2484, 2630,
    ],
    "russian": [
        0, 28, 137, 279, 434, 549, 698, 806, 878, 1019,
        1178, 1334, 1455, 1569, 1560, 1685, 1760, 1877, 1980,
    ],
    "brazilian": [
        0, 33, 137, 254, 394, 523, 634, 736, 842, 975,
        1121, 1241, 1392, 1461, 1505, 1613, 1673, 1810, 1916,
    ],
    "turkish": [
        0, 43, 180, 330, 558, 725, 914, 1119, 1158, 1372,
        1549, 1749, 1680, 1763, 1868, 1986, 2014, 2256, 2443,
    ],
    "american6": [
        0, 44, 104, 167, 307, 405, 486, 627, 597, 687,
        782, 852, 941, 959, 1030, 1034, 1042, 1064, 1084,
    ],
}  # fmt: skip


@cache
def ladder_of(rules: Rules) -> tuple[tuple[str, int], ...]:
    """Each rung and its rating, the lowest first. Derived rules' are measured on the spot."""
    name = variant_name(rules)
    if name in _MEASURED:
        ratings = _MEASURED[name]
    else:
        print(f"checkers-env: rating the ladder's bots under {name}.", file=sys.stderr)
        ratings = measure_ladder(rules)
    return tuple(sorted(zip(rungs_of(rules), ratings, strict=True), key=lambda rung: rung[1]))


def rungs_of(rules: Rules) -> tuple[str, ...]:
    return RUNGS if variant_name(rules) in VARIANTS else BOTS


def measure_ladder(variant: Variant, pairs: int | None = None) -> list[int]:
    """The ratings of `rungs_of`, from one Bradley-Terry fit to seeded matches of neighbours."""
    rules = get_rules(variant)
    pairs = pairs or (_STORED_PAIRS if variant_name(rules) in VARIANTS else _DERIVED_PAIRS)
    bots = [load_agent(name, seed) for seed, name in enumerate(rungs_of(rules))]
    points = np.zeros((len(bots), len(bots)))
    for low, bot in enumerate(bots[:-1]):
        above = range(low + 1, min(low + 1 + _NEIGHBOURS, len(bots)))
        openings = standard_openings(rules, pairs, seed=low + 1)
        matches = play_matches([(bot, bots[high], openings) for high in above], seed=0)
        for high, match in zip(above, matches, strict=True):
            points[low, high] = match.score * match.games
            points[high, low] = match.games - points[low, high]
    return [round(rating) for rating in fit_ratings(points).tolist()]
