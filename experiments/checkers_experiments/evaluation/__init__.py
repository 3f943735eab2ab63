"""Matches, ratings, and the statistics behind them."""

from checkers_experiments.evaluation.match import play_match
from checkers_experiments.evaluation.openings import standard_openings
from checkers_experiments.evaluation.playing import PlayedGame
from checkers_experiments.evaluation.results import MatchResult

__all__ = ["MatchResult", "PlayedGame", "play_match", "standard_openings"]
