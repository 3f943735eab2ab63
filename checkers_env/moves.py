"""The `Move` class, and the conversion of moves to and from the engine's hops."""

import threading
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from checkers_env.engine.bits import lowest, widened
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.encoding import action_of, hop_of
from checkers_env.engine.game import GAME, Game, hops_of, play
from checkers_env.engine.hops import NO_HOP, landing_of, next_hop, origin_of, victim_of
from checkers_env.engine.moves import MAX_ROUTE
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_array
from checkers_env.engine.turns import OUT_OF_ROOM, TURN, Turn, list_turns
from checkers_env.geometry import Geometry
from checkers_env.rules import Rules

# A row holds a move as square numbers: its path, and from `CAPTURES` on the pieces that it takes.
# Zeros fill the rest, so rows sort as their paths do.
CAPTURES = MAX_ROUTE + 1
_ROW_LENGTH = CAPTURES + MAX_ROUTE
_MOST_KNOWN_MOVES = 2**14


@dataclass(frozen=True, slots=True)
class Move:
    """One player's whole turn: a simple move, or a capture with all its jumps.

    `str(move)` gives the usual notation, such as `9-13` or `9x18x27`. Get moves from
    `Board.legal_moves` or `Board.parse_move`.

    Attributes:
        path: The square on which the piece starts, followed by each square on which it lands.
        captures: The squares of the captured pieces, in the order in which they are jumped.
        geometry: The board layout that the square numbers refer to.
    """

    path: tuple[int, ...]
    captures: tuple[int, ...]
    geometry: Geometry = field(repr=False)

    def __str__(self) -> str:
        return ("x" if self.captures else "-").join(map(self.geometry.name, self.path))

    def __repr__(self) -> str:
        return f"<Move {self}>"

    def algebraic(self) -> str:
        """Return the move with squares named as in chess, such as `c3-d4`."""
        return ("x" if self.captures else "-").join(map(self.geometry.algebraic, self.path))


def empty_rows(count: int) -> Array:
    return np.empty((count, _ROW_LENGTH), np.int8)


def _as_bytes(rows: Array) -> Array:
    return rows.view(f"S{_ROW_LENGTH}").ravel()


class _Workspace(threading.local):
    """Reusable output arrays, since allocating them takes longer than filling them."""

    def __init__(self, routes: int = 128) -> None:
        self.turns, self.rows = np.empty(routes, TURN), empty_rows(routes)
        self.row_bytes = _as_bytes(self.rows)
        self.played = np.empty((2, MAX_ROUTE), np.int64)  # hops, and their actions


_WORKSPACE = _Workspace()


class _KnownMoves(dict[bytes, Move]):
    """A cache of moves by row. A lookup is many times faster than creating a `Move`."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry

    def __missing__(self, row: bytes) -> Move:
        if len(self) >= _MOST_KNOWN_MOVES:
            self.clear()
        path, captures = tuple(row[:CAPTURES].rstrip(b"\0")), tuple(row[CAPTURES:])
        self[row] = move = Move(path, captures, self._geometry)
        return move


class MoveEngine:
    """Lists and plays moves under one rule set. A `record` is an array of one `Game`."""

    def __init__(self, rules: Rules) -> None:
        self._rule_masks, self._black_first = rule_masks_array(rules), rules.first == "black"
        self._move_of = _KnownMoves(rules.geometry).__getitem__

    def legal_moves(self, record: Array) -> list[Move]:
        """The legal moves, sorted by their squares."""
        space = _WORKSPACE
        while (count := self._write_rows(record, space)) == OUT_OF_ROOM:
            space = _Workspace(8 * len(space.turns))
        rows = space.row_bytes[:count].tolist()
        rows.sort()
        return list(map(self._move_of, rows))

    def has_more_moves(self, record: Array, most: int) -> bool:
        """Whether there are more than `most` legal moves. Listing them all can take minutes."""
        return self._write_rows(record, _Workspace(most)) == OUT_OF_ROOM

    def after(self, record: Array, move: Move) -> Array:
        """The record after a legal move."""
        after, path = np.empty(1, GAME), bytes(move.path)
        _play_path(self._rule_masks, self._black_first, record, path, after, _WORKSPACE.played)
        return after

    def hops_and_actions(self, record: Array, move: Move) -> list[list[int]]:
        """The engine's hops and the environment's actions that play a legal move."""
        self.after(record, move)
        return _WORKSPACE.played[:, : len(move.path) - 1].tolist()

    def replay(self, record: Array, actions: Array) -> tuple[Array, list[Move]]:
        """The record after each whole turn before any illegal action, and those moves."""
        records, rows = np.empty(len(actions), GAME), empty_rows(len(actions))
        turns = _replay(self._rule_masks, self._black_first, record, actions, records, rows)
        return records[:turns], self.moves_in(rows[:turns])

    def moves_in(self, rows: Array) -> list[Move]:
        return list(map(self._move_of, _as_bytes(rows).tolist()))

    def _write_rows(self, record: Array, space: _Workspace) -> int:
        return _list_rows(self._rule_masks, self._black_first, record, space.turns, space.rows)


move_engine = cache(MoveEngine)


@inlined
def write_row(rules: RuleMasks, black: bool, turn: Turn, row: Array) -> None:
    _begin_row(rules, black, turn.origin, row)
    for step in range(turn.length):
        _add_hop(rules, black, step, widened(turn.hops[step]), widened(turn.victims[step]), row)


@inlined
def _begin_row(rules: RuleMasks, black: bool, origin: int, row: Array) -> None:
    for place in range(_ROW_LENGTH):
        row[place] = 0
    row[0] = _square(rules, black, origin)


@inlined
def _add_hop(rules: RuleMasks, black: bool, step: int, hop: int, victim: int, row: Array) -> None:
    row[step + 1] = _square(rules, black, landing_of(hop))
    row[CAPTURES + step] = _square(rules, black, victim) if victim < 64 else 0


@kernel
def _list_rows(
    rule_masks: Array, black_first: bool, games: Array, turns: Array, rows: Array
) -> int:
    rules, black = rule_masks[0], black_first == (games[0].player == 0)
    count = list_turns(rules, load_position(games[0]), turns, 0)
    for index in range(count):
        write_row(rules, black, turns[index], rows[index])
    return count


@kernel
def _play_path(
    rule_masks: Array, black_first: bool, before: Array, path: bytes, after: Array, played: Array
) -> None:
    after[0] = before[0]
    rules, game, black = rule_masks[0], after[0], black_first == (before[0].player == 0)
    for step in range(len(path) - 1):
        hop = _hop_between(rules, black, game, path[step], path[step + 1])
        played[0, step], played[1, step] = hop, action_of(rules, load_position(game), hop)
        play(rules, game, hop)


@inlined
def _hop_between(rules: RuleMasks, black: bool, game: Game, origin: int, landing: int) -> int:
    hop = next_hop(hops_of(game), NO_HOP)
    while hop != NO_HOP and (
        _square(rules, black, landing_of(hop)) != landing
        or _square(rules, black, origin_of(rules, load_position(game), hop)) != origin
    ):
        hop = next_hop(hops_of(game), hop)
    return hop


@kernel
def _replay(
    rule_masks: Array, black_first: bool, start: Array, actions: Array, games: Array, rows: Array
) -> int:
    rules, turn, step = rule_masks[0], 0, 0
    for action in actions:
        if step == 0:
            games[turn] = games[turn - 1] if turn else start[0]
        game, row = games[turn], rows[turn]
        position, black = load_position(game), black_first == (game.player == 0)
        hop = hop_of(rules, position, hops_of(game), action)
        if hop == NO_HOP:
            break
        if step == 0:
            _begin_row(rules, black, origin_of(rules, position, hop), row)
        _add_hop(rules, black, step, hop, lowest(victim_of(rules, position, hop)), row)
        play(rules, game, hop)
        turn, step = (turn, step + 1) if game.jumper else (turn + 1, 0)
    return turn


@inlined
def _square(rules: RuleMasks, black: bool, index: int) -> int:
    """The number of the square that has this bit index in the mover's view."""
    number = widened(rules.number_of_bit[index])
    return rules.square_count + 1 - number if black else number
