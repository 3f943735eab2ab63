"""Counting the leaves of the game tree, to check the rules against published tables."""

import numpy as np

from checkers_env.board import Board, require_board
from checkers_env.engine.leaves import BRANCH, COUNT, count_leaves
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.engine.turns import OUT_OF_ROOM, TURN
from checkers_env.moves import Move
from checkers_env.options import whole_number

MAX_PERFT_DEPTH = 64
_FIRST_ROOM = 1024
_LEAVES_PER_CALL = 10**8  # Python sees Ctrl-C only between kernel calls


def perft(board: Board, depth: int, merge_routes: bool = False) -> int:
    """Count the move sequences of length `depth` from this position, ignoring draw rules.

    With `merge_routes`, captures that have the same first square, last square and resulting
    position count as one move.
    """
    require_board(board)
    depth = whole_number("depth", depth, 0, MAX_PERFT_DEPTH)
    if depth > 1 and perft(board, (depth + 1) // 2) ** 2 > _LEAVES_PER_CALL:
        return sum(perft_by_move(board, depth, merge_routes).values())
    if depth == 0 or not board.record["hops"].any():
        return int(depth == 0)
    count, room = np.empty(1, COUNT), _FIRST_ROOM
    while True:
        stack, turns = np.empty(2 * room, BRANCH), np.empty(room if merge_routes else 0, TURN)
        count_leaves(rule_masks_array(board.rules), board.record, depth, count, stack, turns)
        if count["top"][0] != OUT_OF_ROOM:
            return int(count["leaves"][0])
        room *= 8


def perft_by_move(board: Board, depth: int, merge_routes: bool = False) -> dict[Move, int]:
    """Return a dict from each legal move to its share of `perft(board, depth)`.

    Chess engines call this "divide". With `merge_routes`, merged captures are listed under the
    first of their routes.
    """
    require_board(board)
    depth = whole_number("depth", depth, 1, MAX_PERFT_DEPTH)
    board = Board.from_record(board.rules, board.record)  # with no resignation or agreement
    shares, effects = {}, set()
    for move in board.legal_moves():
        board.push(move)
        effect = move.path[0], move.path[-1], board.fen()
        if not (merge_routes and effect in effects):
            effects.add(effect)
            shares[move] = perft(board, depth - 1, merge_routes)
        board.pop()
    return shares
