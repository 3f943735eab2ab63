"""Explanations of why a move is illegal. The engine has already decided that it is."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from checkers_env.moves import Move
from checkers_env.notation.move_text import (
    NO_FIT,
    as_sets,
    fit,
    is_capture,
    may_omit_landing,
    moves_cut_short,
    read_path,
)
from checkers_env.pieces import Piece
from checkers_env.rules import KING_FIRST, Color, Rules

_MOVES_NAMED = 6
_CHAINS_TRIED = 2000  # a flying king among many pieces has millions


class IllegalMoveError(ValueError):
    """Raised for a move or an action that the rules do not allow. The game is left unchanged."""


def name_moves(moves: Sequence[Move]) -> str:
    names = [str(move) for move in moves[:_MOVES_NAMED]]
    if len(moves) > _MOVES_NAMED:
        names.append(f"{len(moves) - _MOVES_NAMED} others")
    return " or ".join(names)


class _Attempt(NamedTuple):
    """A route that a player may have meant, whatever the rules say of it."""

    path: tuple[int, ...]
    taken: tuple[int, ...] = ()
    faults: tuple[str, ...] = ()  # the rules that individual hops break


def why_illegal(
    rules: Rules, mover: Color, pieces: Mapping[int, Piece], legal: Sequence[Move], text: str
) -> str:
    """The one rule that a move breaks. Its text names squares, and fits none of `legal`."""
    path = read_path(rules.geometry, text)
    name, piece = rules.geometry.name, pieces.get(path[0])
    if piece is None:
        return f"there is no piece on {name(path[0])}"
    if piece.color != mover:
        return f"the piece on {name(path[0])} is {piece.color}, and it is {mover.title()}'s turn"
    if longer := moves_cut_short(legal, path):
        return f"the jump must go on: {name_moves(longer)}"
    attempt = _as_written(rules, pieces, path)
    if attempt.faults or (is_capture(text) and not attempt.taken):
        attempt = _jumps_meant(rules, pieces, text) or attempt
    return attempt.faults[0] if attempt.faults else _neglected_duty(rules, pieces, legal, attempt)


def _as_written(rules: Rules, pieces: Mapping[int, Piece], path: Sequence[int]) -> _Attempt:
    """One hop to each square, as far as the first fault or the first hop that takes nothing."""
    attempt = _Attempt((path[0],))
    for landing in path[1:]:
        longer = _after_hop(rules, pieces, attempt, landing)
        if longer.faults or not longer.taken:
            return longer
        if longer.taken == attempt.taken:
            break
        attempt = longer
    return attempt


def _jumps_meant(rules: Rules, pieces: Mapping[int, Piece], text: str) -> _Attempt | None:
    """Of the chains of jumps that a short move could stand for, the nearest to a legal one."""
    path = read_path(rules.geometry, text)
    written, no_landing = as_sets(path), may_omit_landing(rules.geometry, text)
    fitting: list[_Attempt] = []
    pending = [(0, 0, _Attempt(path[:1]))]
    for _ in range(_CHAINS_TRIED):
        if not pending or (fitting and pending[0][0]):
            break
        attempt = heappop(pending)[2]
        if attempt.taken and fit(attempt.path, attempt.taken, written, no_landing) != NO_FIT:
            fitting.append(attempt)
        for landing in _jump_landings(rules, pieces, attempt):
            longer = _after_hop(rules, pieces, attempt, landing)
            heappush(pending, (len(longer.faults), len(longer.taken), longer))
    return max(fitting, key=lambda one: _merits(rules, pieces, one.path, one.taken), default=None)


def _jump_landings(rules: Rules, pieces: Mapping[int, Piece], attempt: _Attempt) -> Iterator[int]:
    """Where the piece could jump next under the laxest rules."""
    piece, gone = pieces[attempt.path[0]], (attempt.path[0], *attempt.taken)
    flies = rules.kings != "step" and (piece.king or _reached_last_row(rules, piece, attempt))
    for direction in range(4):
        ray, beyond = rules.geometry.ray(attempt.path[-1], direction), False
        for square in ray if flies else ray[:2]:
            if square in pieces and square not in gone:
                if beyond or pieces[square].color == piece.color:
                    break
                beyond = True
            elif beyond:
                yield square


def _reached_last_row(rules: Rules, piece: Piece, attempt: _Attempt) -> bool:
    return not piece.king and any(rules.crowns(piece.color, square) for square in attempt.path)


def _after_hop(
    rules: Rules, pieces: Mapping[int, Piece], attempt: _Attempt, landing: int
) -> _Attempt:
    (path, taken, faults), piece = attempt, pieces[attempt.path[0]]
    gone = (path[0], *(taken if rules.captured_leave == "at_once" else ()))
    standing = {square: other for square, other in pieces.items() if square not in gone}
    crowned = rules.crowning != "after_turn" and _reached_last_row(rules, piece, attempt)
    fault: str | None
    if crowned and rules.crowning == "ends_turn" and rules.crowns(piece.color, path[-1]):
        fault = f"crowning on {rules.geometry.name(path[-1])} ends the turn"
    else:
        mover = Piece(piece.color, king=piece.king or crowned)
        fault = _fault_in_hop(rules, mover, standing, taken, path[-1], landing)
    passed = _squares_passed(rules, path[-1], landing) or ()
    victims = [square for square in passed if square in standing and square not in taken]
    return _Attempt((*path, landing), (*taken, *victims), (*faults, fault) if fault else faults)


def _squares_passed(rules: Rules, origin: int, landing: int) -> list[int] | None:
    """None if the two squares share no line."""
    rays = (rules.geometry.ray(origin, direction) for direction in range(4))
    return next((ray[: ray.index(landing)] for ray in rays if landing in ray), None)


def _fault_in_hop(
    rules: Rules,
    piece: Piece,
    standing: Mapping[int, Piece],
    taken: Sequence[int],
    origin: int,
    landing: int,
) -> str | None:
    """The rule that this hop breaks by itself, regardless of the other moves available."""
    name, cell = rules.geometry.name, rules.geometry.cell
    passed = _squares_passed(rules, origin, landing)
    if passed is None:
        line = "a diagonal" if rules.geometry.diagonal else "a rank or file"
        return f"{name(origin)} to {name(landing)} is not along {line}"
    jumped = [square for square in passed if square in standing]
    rows_down = cell(landing)[0] - cell(origin)[0]
    backward = rows_down > 0 if piece.color == "white" else rows_down < 0
    if backward and not piece.king and not (jumped and rules.men_capture_backward):
        return f"a man cannot {'capture' if jumped else 'move'} backward"
    if landing in standing and landing not in taken:
        return f"the landing square {name(landing)} is taken"
    for square in (*jumped, landing) if landing in standing else jumped:
        if standing[square].color == piece.color:
            return f"a piece cannot jump its own piece on {name(square)}"
        if square in taken:
            return f"the piece on {name(square)} has been captured, and blocks until the turn ends"
        if standing[square].king and not (piece.king or rules.men_capture_kings):
            return f"a man cannot capture the king on {name(square)}"
    if len(jumped) > 1:
        return "two pieces cannot be jumped in one leap"
    flies = piece.king and rules.kings != "step"
    if not flies and len(passed) == 1 and not jumped:
        return f"there is nothing to jump on {name(passed[0])}"
    if not flies and len(passed) > 1:
        return f"a {'king' if piece.king else 'man'} moves one square, or jumps an adjacent piece"
    if jumped and rules.kings == "fly_land_behind" and jumped[0] != passed[-1]:
        return f"a king must land right behind the piece on {name(jumped[0])}"
    if taken and taken[-1] in (*passed, landing) and not rules.kings_turn_back:
        return "a king cannot turn straight back between two captures"
    return None


def _merits(
    rules: Rules, pieces: Mapping[int, Piece], path: Sequence[int], taken: Sequence[int]
) -> list[int]:
    """How well a capture meets each of the rules' `capture_priorities`."""
    kings = [hop for hop, square in enumerate(taken) if pieces[square].king]
    merits = (
        (rules.must_take_most, len(taken)),
        (rules.must_take_with_king, pieces[path[0]].king),
        (rules.must_take_most_kings, len(kings)),
        (rules.must_take_kings_early, sum(1 << len(pieces) - hop for hop in kings)),
    )
    return [merit for applies, merit in merits if applies]


def _neglected_duty(
    rules: Rules, pieces: Mapping[int, Piece], legal: Sequence[Move], attempt: _Attempt
) -> str:
    """Why a route whose hops are all possible is not the whole of a legal move."""
    path, taken, _ = attempt
    if begun := [move for move in legal if move.path[: len(path)] == path]:
        if len(begun[0].path) == len(path):
            return f"the turn ends on {rules.geometry.name(path[-1])}"
        return f"the jump must go on: {name_moves(begun)}"
    if not taken:
        return f"a capture is available, and must be played: {name_moves(legal)}"
    landing_elsewhere = [
        move
        for move in legal
        if move.path[: len(taken)] == path[:-1] and move.captures[: len(taken)] == taken
    ]
    if landing_elsewhere and not rules.must_take_most:
        return f"the king must land where the capture goes on: {name_moves(landing_elsewhere)}"
    merits = _merits(rules, pieces, path, taken)
    best = _merits(rules, pieces, legal[0].path, legal[0].captures)
    compared = zip(rules.capture_priorities, merits, best, strict=True)
    duty = next(duty for duty, merit, most in compared if merit < most)
    so = ", so the king must capture" if duty == KING_FIRST else ""
    return f"the capture must {duty}{so}: {name_moves(legal)}"
