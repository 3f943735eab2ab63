"""Whole turns: every route from a position."""

from typing import Annotated

import numpy as np

from checkers_env.engine.bits import lowest, scratch
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.hops import origin_of, victim_of
from checkers_env.engine.moves import (
    MAX_ROUTE,
    begin_routes,
    hop_on_route,
    next_route,
)
from checkers_env.engine.position import (
    Position,
    StoredPosition,
    hand_over,
    store_position,
)
from checkers_env.engine.records import Array, Int8, dtype_of
from checkers_env.engine.rule_masks import RuleMasks

OUT_OF_ROOM = -1


class Turn(StoredPosition):
    """One route, and the position that it leaves to the other player."""

    length: Int8
    origin: Int8
    hops: Annotated[Array, (np.uint8, MAX_ROUTE)]
    victims: Annotated[Array, (np.int8, MAX_ROUTE)]  # bit indices; 64 for a step


TURN = dtype_of(Turn)


@outlined
def list_turns(rules: RuleMasks, position: Position, turns: Array, end: int) -> int:
    """Write every legal route to `turns`, from `end` on. Returns the new end, or OUT_OF_ROOM."""
    stack, depth = scratch(), 0
    begin_routes(rules, stack, position)
    while True:
        depth, after = next_route(rules, stack, depth)
        if depth < 0:
            return end
        if end == len(turns):
            return OUT_OF_ROOM
        store_position(turns[end], hand_over(rules, after))
        _write_route(rules, turns[end], stack, depth + 1)
        end += 1


@inlined
def _write_route(rules: RuleMasks, turn: Turn, stack: list[int], length: int) -> None:
    turn.length = length
    for depth in range(length):
        position, hop = hop_on_route(stack, depth)
        if depth == 0:
            turn.origin = origin_of(rules, position, hop)
        turn.hops[depth] = hop
        turn.victims[depth] = lowest(victim_of(rules, position, hop))
