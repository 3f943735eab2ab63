"""Whole turns as people see them, and how they are read from the engine's routes."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from checkers_env.engine.bits import lowest, widened
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.encoding import hop_of
from checkers_env.engine.game import GAME, hops_of, play
from checkers_env.engine.hops import landing_of, origin_of, victim_of
from checkers_env.engine.moves import MAX_ROUTE
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_array, rule_masks_of
from checkers_env.engine.stepping import routes
from checkers_env.engine.turns import OUT_OF_ROOM, TURN, Turn
from checkers_env.geometry import Geometry
from checkers_env.rules import Rules

_ROW_LENGTH = 2 * MAX_ROUTE + 1


@dataclass(frozen=True, slots=True)
class Move:
    """A whole turn: the squares that the piece stands on, and those of the pieces that it takes."""

    path: tuple[int, ...]
    captures: tuple[int, ...]
    geometry: Geometry = field(repr=False)

    def __str__(self) -> str:
        return ("x" if self.captures else "-").join(map(self.geometry.name, self.path))

    def __repr__(self) -> str:
        return f"<Move {self}>"

    def algebraic(self) -> str:
        return ("x" if self.captures else "-").join(map(self.geometry.algebraic, self.path))


def list_routes(rules: Rules, record: Array) -> dict[Move, bytes]:
    """Each legal move of an array of one `Game` with its hops, in order of its squares."""
    turns = np.empty(64, TURN)
    while (found := routes(rule_masks_of(rules), record, turns)) == OUT_OF_ROOM:
        turns = np.empty(8 * len(turns), TURN)
    turns, rows = turns[:found], empty_rows(found)
    _write_rows(rule_masks_of(rules), rules.colors[record["player"][0]] == "black", turns, rows)
    listed = zip(moves_in(rules.geometry, rows), turns["hops"].tolist(), strict=True)
    in_order = sorted(listed, key=lambda route: route[0].path)
    return {move: bytes(hops[: len(move.path) - 1]) for move, hops in in_order}


def replay_actions(rules: Rules, record: Array, actions: Array) -> tuple[Array, list[Move]]:
    """The record after each whole turn that these legal actions play, and the turns as moves."""
    records, rows = np.empty(len(actions), GAME), empty_rows(len(actions))
    first_is_black = rules.colors[0] == "black"
    turns = _replay(rule_masks_array(rules), first_is_black, record, actions, records, rows)
    return records[:turns], moves_in(rules.geometry, rows[:turns])


def empty_rows(count: int) -> Array:
    return np.zeros((count, _ROW_LENGTH), np.int8)


@inlined
def write_row(rules: RuleMasks, black: bool, turn: Turn, row: Array) -> None:
    """A route as square numbers: its origin, then for each hop the piece taken or 0, and where
    it lands."""
    row[0] = _square(rules, black, turn.origin)
    for hop in range(turn.length):
        victim = turn.victims[hop]
        row[2 * hop + 1] = _square(rules, black, victim) if victim < 64 else 0
        row[2 * hop + 2] = _square(rules, black, landing_of(turn.hops[hop]))


def moves_in(geometry: Geometry, rows: Array) -> list[Move]:
    return [_move(geometry, row) for row in rows.view(f"S{_ROW_LENGTH}").ravel().tolist()]


@lru_cache(8192)
def _move(geometry: Geometry, row: bytes) -> Move:
    return Move(tuple(row[::2]), tuple(row[1::2].rstrip(b"\0")), geometry)


@kernel
def _write_rows(rules: RuleMasks, black: bool, turns: Array, rows: Array) -> None:
    for index in range(len(turns)):
        write_row(rules, black, turns[index], rows[index])


@kernel
def _replay(
    rule_masks: Array, first_is_black: bool, start: Array, actions: Array, games: Array, rows: Array
) -> int:
    rules, turn, length = rule_masks[0], 0, 0
    for action in actions:
        if length == 0:
            games[turn] = games[turn - 1] if turn else start[0]
        game, row = games[turn], rows[turn]
        position, black = load_position(game), first_is_black == (game.player == 0)
        hop = hop_of(rules, position, hops_of(game), action)
        victim = victim_of(rules, position, hop)
        row[2 * length] = _square(rules, black, origin_of(rules, position, hop))
        row[2 * length + 1] = _square(rules, black, lowest(victim)) if victim else 0
        row[2 * length + 2] = _square(rules, black, landing_of(hop))
        play(rules, game, hop)
        turn, length = (turn, length + 1) if game.jumper else (turn + 1, 0)
    return turn


@inlined
def _square(rules: RuleMasks, black: bool, index: int) -> int:
    """The number of the square that has this bit index in the mover's view."""
    number = widened(rules.number_of_bit[index])
    return rules.square_count + 1 - number if black else number
