"""Book endings of American checkers, from Gould, Lasker, Pask and The Checker Maven."""

from checkers_agents.tablebases import Tablebase
from checkers_env import Board, get_rules

# The side to move has to win the first four, and to hold the rest.
CLASSICS = {
    "First Position": "W:WK19,K23:B12,K28",
    "First Position, man on 4": "W:WK19,K23:B4,K28",
    "Three kings against two": "W:WK22,K23,K24:BK31,K32",
    "Three kings against two, single corner": "W:WK13,K14,K15:BK21,K22",
    "First Position, defender to move": "B:WK19,K23:B12,K28",
    "Payne's single-corner draw": "W:WK18:BK29,K30",
}


def classics_within(tablebase: Tablebase) -> dict[str, Board]:
    """The endings that these tables cover."""
    if not tablebase.serves(get_rules("american")):
        return {}
    boards = {name: Board.from_fen(fen, tablebase.rules) for name, fen in CLASSICS.items()}
    return {name: board for name, board in boards.items() if tablebase.covers(board)}
