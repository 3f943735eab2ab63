"""The fixed ladder of opponents that defines the rating scale."""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np

from checkers_agents.loading.players import as_player
from checkers_env import VARIANTS, Rules, get_rules, variant_name
from checkers_env.saving import write_atomically
from checkers_env.variants import Variant, corrections
from checkers_experiments.evaluation.match import play_matches
from checkers_experiments.evaluation.openings import standard_openings
from checkers_experiments.evaluation.statistics import fit_ratings

LADDER_VERSION = 4  # goes up with any change to the rungs or to their ratings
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
    "champion:nodes=250,version=2",
    "alphabeta:nodes=4000,version=1",
    "alphabeta:nodes=8000,version=1",
    "champion:nodes=1000,version=2",
    "champion:nodes=3000,version=2",
    "champion:nodes=8000,version=2",
    "champion:nodes=25000,version=2",
)
BOTS = tuple(name for name in RUNGS if not name.startswith("champion"))  # with no network

_NEIGHBOURS = 3  # that each rung meets above it, so that no rating rests on a lopsided match
_STORED_PAIRS, _DERIVED_PAIRS = 48, 24
# The ratings of `RUNGS` in each named rule set. A rung keeps its rating for as long as it keeps its
# play, and a new one is placed by matches against the old, so that the scale never moves.
_MEASURED = Path(__file__).with_name("ladder.json")


def ladder_version(rules: Rules) -> int:
    return LADDER_VERSION + len(corrections(rules))


@cache
def ladder_of(rules: Rules) -> tuple[tuple[str, int], ...]:
    """Each rung and its rating, lowest first. For modified rules, they are measured now."""
    name, measured = variant_name(rules), json.loads(_MEASURED.read_bytes())
    if name in measured:
        ratings = measured[name]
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
    bots = [as_player(name, seed) for seed, name in enumerate(rungs_of(rules))]
    points = np.zeros((len(bots), len(bots)))
    for low, bot in enumerate(bots[:-1]):
        above = range(low + 1, min(low + 1 + _NEIGHBOURS, len(bots)))
        openings = standard_openings(rules, pairs, seed=low + 1)
        matches = play_matches([(bot, bots[high], openings) for high in above], seed=0)
        for high, match in zip(above, matches, strict=True):
            points[low, high] = match.score * match.games
            points[high, low] = match.games - points[low, high]
    return [round(rating) for rating in fit_ratings(points).tolist()]


def has_stored_ladder(name: str) -> bool:
    return name in json.loads(_MEASURED.read_bytes())


def store_ladder(name: str) -> list[int]:
    """Measure a named rule set's ladder, and keep it with the others."""
    ratings = measure_ladder(name)
    measured = json.loads(_MEASURED.read_bytes()) | {name: ratings}
    rows = ",\n".join(f'  "{variant}": {measured[variant]}' for variant in measured)
    write_atomically(_MEASURED, f"{{\n{rows}\n}}\n".encode())
    return ratings
