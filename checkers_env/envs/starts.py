"""Where an environment's games begin."""

from collections.abc import Iterable
from operator import index

import numpy as np

from checkers_env.board import Board
from checkers_env.engine.game import VIEW
from checkers_env.engine.records import Array
from checkers_env.rules import Rules

MAX_RANDOM_PLIES = 1000

Starts = Iterable[Board | str] | Board | str | None
Plies = int | tuple[int, int]


def open_board(rules: Rules, start: Board | str) -> Board:
    """A FEN or a board, checked to be a game of these rules that is not over."""
    board = start if isinstance(start, Board) else Board.from_fen(start, rules)
    if board.rules != rules:
        raise ValueError(f"cannot start from {board!r}: it has other rules")
    if outcome := board.outcome():
        raise ValueError(f"cannot start from {board.fen()}: the game is over ({outcome})")
    return board


def start_views(rules: Rules, starts: Starts) -> Array:
    """The start positions as engine `View` records. Draw counts begin afresh from them."""
    if starts is None or isinstance(starts, Board | str):
        starts = [Board(rules) if starts is None else starts]
    names = list(VIEW.names or ())
    views = [open_board(rules, start).record[names].item() for start in starts]
    if not views:
        raise ValueError("there must be at least one start position")
    return np.array(views, VIEW)


def ply_range(random_plies: Plies) -> tuple[int, int]:
    """The fewest and the most random turns to open a game with."""
    fewest, most = random_plies if isinstance(random_plies, tuple | list) else (random_plies,) * 2
    if not 0 <= index(fewest) <= index(most) <= MAX_RANDOM_PLIES:
        raise ValueError(
            f"random_plies must be a number or a (fewest, most) pair from 0 to {MAX_RANDOM_PLIES}, "
            f"not {random_plies}"
        )
    return index(fewest), index(most)
