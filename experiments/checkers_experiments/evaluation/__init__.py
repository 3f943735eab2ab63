"""Matches, ratings, and the statistics behind them."""

from checkers_experiments.evaluation.match import play_match
from checkers_experiments.evaluation.openings import standard_openings
from checkers_experiments.evaluation.playing import PlayedGame
from checkers_experiments.evaluation.rating import Evaluation, evaluate
from checkers_experiments.evaluation.reports import evaluation_table, match_table
from checkers_experiments.evaluation.results import MatchResult
from checkers_experiments.evaluation.sequential import Sprt

__all__ = [
    "Evaluation",
    "MatchResult",
    "PlayedGame",
    "Sprt",
    "evaluate",
    "evaluation_table",
    "match_table",
    "play_match",
    "standard_openings",
]
