"""Where an environment's games begin."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from checkers_env.board import Board
from checkers_env.engine.game import VIEW
from checkers_env.engine.records import Array
from checkers_env.limits import MAX_RANDOM_PLIES
from checkers_env.options import whole_number
from checkers_env.rules import Rules

Starts = Iterable[Board | str] | Board | str | None
Plies = int | tuple[int, int]


class Opening(NamedTuple):
    """How games begin, in the form that the engine's `restart` takes."""

    starts: Array
    fewest_plies: int
    most_plies: int


def opening_of(rules: Rules, starts: Starts, random_plies: Plies = 0) -> Opening:
    return Opening(_start_views(rules, starts), *ply_range(random_plies))


def requested_opening(rules: Rules, options: Mapping[str, Any] | None) -> Opening | None:
    """The start position in the `options` of `reset`, or None if they give none."""
    if options and not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, such as {{'fen': ...}}, not {options!r}")
    fen = options.get("fen") if options else None
    if fen is not None and not isinstance(fen, str):
        raise TypeError(f"the option 'fen' must be text, not {fen!r}")
    return None if fen is None else opening_of(rules, fen)


def open_board(rules: Rules, start: Board | str) -> Board:
    """A FEN or a board, checked to be a game of these rules that is not over."""
    board = start if isinstance(start, Board) else Board.from_fen(start, rules)
    if board.rules != rules:
        raise ValueError(f"cannot start from {board!r}: it has other rules")
    if outcome := board.outcome():
        raise ValueError(f"cannot start from {board.fen()}: the game is over ({outcome})")
    return board


def _start_views(rules: Rules, starts: Starts) -> Array:
    """The start positions as engine `View` records. Draw counts begin afresh from them."""
    if starts is None or isinstance(starts, Board | str):
        starts = [Board(rules) if starts is None else starts]
    if not isinstance(starts, Iterable):
        raise TypeError(
            f"starts must be FENs or boards, such as those from read_openings, not {starts!r}"
        )
    names = list(VIEW.names or ())
    views = [open_board(rules, start).record[names].item() for start in starts]
    if not views:
        raise ValueError("there must be at least one start position")
    return np.array(views, VIEW)


def ply_range(random_plies: Plies) -> tuple[int, int]:
    """The fewest and the most random turns to open a game with."""
    ends: Any = random_plies if np.ndim(random_plies) else (random_plies, random_plies)
    if isinstance(ends, range) or len(ends) != 2:  # a range leaves out its end, and a pair does not
        raise ValueError(f"random_plies must be a number or (fewest, most), not {random_plies!r}")
    fewest, most = (whole_number("random_plies", end, 0, MAX_RANDOM_PLIES) for end in ends)
    if fewest > most:
        raise ValueError(f"random_plies must list the fewest first, not {random_plies!r}")
    return fewest, most
