"""Endgame table results for a game in progress, taking its draw rules into account."""

import math
from collections.abc import Iterable

from checkers_agents import Tablebase
from checkers_agents.tablebases.files import DistanceFile, TableFile, solved_rules
from checkers_env import Board, Games, Move, Rules
from checkers_experiments.analysis.positions import Verdict, board_after


def largest_stored(files: Iterable[TableFile], rules: Rules) -> tuple[int, int]:
    """The `pieces` and `distances` of the largest tables that open without a build, or zeros."""
    fitting = sorted((f for f in files if f.rules == solved_rules(rules)), key=lambda f: -f.pieces)
    distances = next((f.pieces for f in fitting if isinstance(f, DistanceFile) and f.is_sound()), 0)
    larger = (f.pieces for f in fitting if f.pieces > distances > 0 and f.is_sound())
    return next(larger, distances), distances


def exact_moves(tables: Tablebase, board: Board) -> dict[Move, Verdict]:
    """Each move's verdict, best first. A move that triggers a draw rule counts as a draw."""
    verdicts = {}
    for move, probe in tables.probe_moves(board).items():
        outcome = board_after(board, move).outcome()
        drawn = outcome is not None and outcome.winner is None
        verdicts[move] = (
            Verdict.certain("draw") if drawn else Verdict.certain(probe.result, probe.plies)
        )
    moves = sorted(verdicts, key=lambda move: preference(verdicts[move]))
    if moves and lacks_distance(verdicts[moves[0]]):  # then not every winning move makes progress
        action = tables.best_actions(Games.from_boards([board]))[0]
        moves.sort(key=lambda move: (preference(verdicts[move]), board.actions(move)[0] != action))
    return {move: verdicts[move] for move in moves}


def lacks_distance(verdict: Verdict) -> bool:
    return verdict.result != "draw" and verdict.plies is None


def may_be_late(tables: Tablebase, board: Board, verdict: Verdict) -> bool:
    """Whether a draw by rule may come before the win or loss that is this board's `verdict`."""
    return verdict.result != "draw" and not tables.in_time(board)


def preference(verdict: Verdict) -> tuple[float, float]:
    """Lowest for the quickest win, and highest for the quickest loss."""
    plies = math.inf if lacks_distance(verdict) else verdict.plies or 0
    return -verdict.value, verdict.value * plies
