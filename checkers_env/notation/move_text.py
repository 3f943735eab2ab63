"""Moves as text: `9-13`, `9x18x27`, `9x27`, `c3-d4`, `c3:e5`, `c3d4`."""

import re
from collections.abc import Iterable, Sequence

from checkers_env.geometry import Geometry
from checkers_env.moves import Move

MAX_MOVE_LENGTH = 200

_SEPARATOR = re.compile(r"\s*[-x:\N{MULTIPLICATION SIGN}\N{EN DASH}]\s*|(?<=\d)(?=[a-w])")


def read_path(geometry: Geometry, text: str) -> tuple[int, ...]:
    """The squares that a move's text names. ValueError says what is wrong with it."""
    if len(text) > MAX_MOVE_LENGTH:
        raise ValueError(f"a move has at most {MAX_MOVE_LENGTH} characters")
    names = _SEPARATOR.split(text.strip().lower())
    if len(names) < 2 or not all(names):
        raise ValueError("a move is two or more squares, as in 9-13, 9x18x27 or c3-d4")
    return tuple(map(geometry.parse, names))


def matching_moves(moves: Iterable[Move], path: Sequence[int]) -> list[Move]:
    """The move with exactly this path, or else all those of which it is a short form."""
    same_ends = [move for move in moves if (move.path[0], move.path[-1]) == (path[0], path[-1])]
    exact = [move for move in same_ends if move.path == tuple(path)]
    return exact or [move for move in same_ends if _passes_through(move, path[1:-1])]


def moves_cut_short(moves: Iterable[Move], path: Sequence[int]) -> list[Move]:
    """The captures that visit all of `path` in order, and then go on."""
    return [move for move in moves if move.path[0] == path[0] and _passes_through(move, path[1:])]


def _passes_through(move: Move, squares: Sequence[int]) -> bool:
    stops = iter(move.path[1:-1])
    return all(square in stops for square in squares)
