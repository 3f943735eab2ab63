"""The best moves of a position, and the mistakes of a game. docs/analysis.md is the manual."""

from checkers_experiments.analysis.analyst import Analyst
from checkers_experiments.analysis.positions import Candidate, PositionReport, Verdict
from checkers_experiments.analysis.reviews import GameReview, MoveReview
from checkers_experiments.analysis.tables import position_table, review_table

__all__ = [
    "Analyst",
    "Candidate",
    "GameReview",
    "MoveReview",
    "PositionReport",
    "Verdict",
    "position_table",
    "review_table",
]
