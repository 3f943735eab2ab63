"""Whole turns as people see them, and how they are read from the engine's routes."""

from dataclasses import dataclass, field

import numpy as np

from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_of
from checkers_env.engine.stepping import routes
from checkers_env.engine.turns import OUT_OF_ROOM, TURN
from checkers_env.geometry import Geometry
from checkers_env.pieces import squares_by_bit
from checkers_env.rules import Rules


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
    square = squares_by_bit(rules.geometry, rules.colors[record["player"][0]])
    columns = (turns[name][:found].tolist() for name in ("length", "origin", "hops", "victims"))
    listed = [
        (
            (square[origin], *[square[hop & 63] for hop in hops[:length]]),
            tuple([square[victim] for victim in victims[:length] if victim in square]),
            bytes(hops[:length]),
        )
        for length, origin, hops, victims in zip(*columns, strict=True)
    ]
    return {Move(path, taken, rules.geometry): hops for path, taken, hops in sorted(listed)}
