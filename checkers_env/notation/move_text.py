"""Moves as text: `9-13`, `9x18x27`, `9x27`, `c3-d4`, `c3:e5`, `c3d4`."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from checkers_env.engine.compiling import inlined
from checkers_env.engine.records import Array
from checkers_env.geometry import Geometry
from checkers_env.moves import Move

MAX_MOVE_LENGTH = 200

NO_FIT, BY_VICTIMS, SHORT, EXACT = range(4)

Squares = Sequence[int] | Array

_SEPARATOR = re.compile(r"\s*[-x:\N{MULTIPLICATION SIGN}\N{EN DASH}]\s*|(?<=\d)(?=[a-w])")
_CAPTURE_MARK = re.compile(r"[xX:\N{MULTIPLICATION SIGN}]")


def read_path(geometry: Geometry, text: str) -> tuple[int, ...]:
    """The squares that a move's text names. ValueError says what is wrong with it."""
    if len(text) > MAX_MOVE_LENGTH:
        raise ValueError(f"a move has at most {MAX_MOVE_LENGTH} characters")
    names = _SEPARATOR.split(text.strip().lower())
    if len(names) < 2 or not all(names):
        raise ValueError("a move is two or more squares, as in 9-13, 9x18x27 or c3-d4")
    return tuple(map(geometry.parse, names))


def is_capture(text: str) -> bool:
    return "-" not in text and bool(_CAPTURE_MARK.search(text))


def may_omit_landing(geometry: Geometry, text: str) -> bool:
    """Turkish players write a capture as the piece that moves, and then those that it takes."""
    return not geometry.diagonal and is_capture(text)


def as_sets(path: Iterable[int]) -> list[int]:
    return [1 << square - 1 for square in path]


def matching_moves(moves: Iterable[Move], written: Squares, no_landing: bool) -> list[Move]:
    """The moves that match the text best. Among a king's routes, the shortest flight is first."""
    fits = {move: fit(move.path, move.captures, written, no_landing) for move in moves}
    best = max([BY_VICTIMS, *fits.values()])
    fitting = [move for move in fits if fits[move] == best]
    return sorted(fitting, key=lambda move: flight(move.path, move.captures))


def moves_cut_short(moves: Iterable[Move], path: Sequence[int]) -> list[Move]:
    """The captures that visit all of `path` in order, and then go on."""
    return [move for move in moves if fit(move.path, (), as_sets([*path, move.path[-1]]), False)]


def standard_path(move: Move) -> list[int]:
    """As PDN spells a route: where a king does not turn, it lands right behind its victim."""
    path = list(move.path)
    for hop, (victim, next_victim) in enumerate(pairwise(move.captures)):
        for direction in range(4):
            ray = move.geometry.ray(move.path[hop], direction)
            if victim in ray and next_victim in ray:
                path[hop + 1] = ray[ray.index(victim) + 1]
    return path


@inlined
def fit(path: Squares, captures: Squares, written: Squares, no_landing: bool) -> int:
    """Score how well a route matches a written move.

    `written` has one bit set of candidate squares for each square in the text. Python calls this
    for one move, and a kernel calls it for a whole game.
    """
    if not is_among(path[0], written[0]):
        return NO_FIT
    last = len(written) - 1
    landing = path[len(path) - 1]
    if is_among(landing, written[last]):
        wanted = 1
        for square in path[1 : len(path) - 1]:
            if wanted < last and is_among(square, written[wanted]):
                wanted += 1
        if wanted == last:
            return EXACT if len(path) == len(written) else SHORT
    # The Hub protocol gives both ends, and then the victims in any order.
    as_hub = last == len(captures) + 1 and is_among(landing, written[1])
    in_order = no_landing and last == len(captures)
    listed = 0
    for squares in written[2:]:
        listed |= squares
    for hop in range(len(captures)):
        as_hub = as_hub and is_among(captures[hop], listed)
        in_order = in_order and is_among(captures[hop], written[hop + 1])
    return BY_VICTIMS if as_hub or in_order else NO_FIT


@inlined
def flight(path: Squares, captures: Squares) -> int:
    """A measure of how far behind its victims a piece lands."""
    total = 0
    for hop in range(len(captures)):
        total += abs(int(path[hop + 1]) - int(captures[hop]))
    return total


@inlined
def is_among(square: int, squares: int) -> bool:
    return squares >> (square - 1) & 1 != 0
