"""The speed of the alpha-beta bot and of matches, on one thread."""

from collections.abc import Iterator

from checkers_agents import AlphaBeta
from checkers_env import Rules
from checkers_experiments.evaluation.match import play_match
from checkers_experiments.evaluation.openings import standard_openings
from checkers_experiments.speed.plan import OURS, Plan, Trial
from checkers_experiments.speed.positions import settled_games
from checkers_experiments.speed.timing import Work

_POSITIONS, _NODES = 32, 8000
_PAIRS, _DEPTHS = 16, (4, 2)


def alphabeta_trials(plan: Plan) -> Iterator[Trial]:
    yield Trial("Alpha-beta", {(rules, OURS): search_positions(rules) for rules in plan.variants})


def search_positions(rules: Rules) -> Work:
    bot, games = AlphaBeta(nodes=_NODES, threads=1), settled_games(rules, _POSITIONS)
    return lambda: {"nodes": int(bot.search(games)["nodes"].sum())}


def match_trials(plan: Plan) -> Iterator[Trial]:
    case = "Match, depth {} against {}".format(*_DEPTHS)
    yield Trial(case, {(rules, OURS): play_pairs(rules) for rules in plan.variants})


def play_pairs(rules: Rules) -> Work:
    a, b = (AlphaBeta(depth, threads=1) for depth in _DEPTHS)
    openings = standard_openings(rules, _PAIRS)
    return lambda: {"games": play_match(a, b, rules, openings=openings).games}
