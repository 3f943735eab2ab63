"""Round robins and gauntlets, with one joint rating."""

from checkers_experiments.tournament.playing import play_tournament
from checkers_experiments.tournament.ratings import Standing
from checkers_experiments.tournament.results import Tournament, cross_table, standings_table

__all__ = ["Standing", "Tournament", "cross_table", "play_tournament", "standings_table"]
