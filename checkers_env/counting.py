"""Counting the leaves of the game tree, to check the rules against published tables."""

import numpy as np

from checkers_env.board import Board
from checkers_env.engine.tables import tables_of
from checkers_env.engine.turns import OUT_OF_ROOM, TURN, count_leaves

MAX_PERFT_DEPTH = 64
_LONGEST_CALL = 7  # plies; Python sees Ctrl-C only between kernel calls


def perft(board: Board, depth: int, merge_routes: bool = False) -> int:
    """The number of ways to play `depth` whole turns, with draw rules ignored.

    With `merge_routes`, captures that have the same ends and the same effect count once.
    """
    if not 0 <= depth <= MAX_PERFT_DEPTH:
        raise ValueError(f"depth must be from 0 to {MAX_PERFT_DEPTH}, not {depth}")
    if depth > _LONGEST_CALL:
        return sum(perft(after, depth - 1, merge_routes) for after in _next(board, merge_routes))
    turns, levels = np.empty(1024, TURN), np.empty((depth + 1, 3), np.int64)
    arguments = tables_of(board.rules), board.record, depth, bool(merge_routes)
    while (leaves := count_leaves(*arguments, turns, levels)) == OUT_OF_ROOM:
        turns = np.empty(8 * len(turns), TURN)
    return leaves


def _next(board: Board, merge_routes: bool) -> list[Board]:
    boards: dict[object, Board] = {}
    for move in board.legal_moves():
        after = board.copy()
        after.push(move)
        boards[(move.path[0], move.path[-1], after.fen()) if merge_routes else move] = after
    return list(boards.values())
