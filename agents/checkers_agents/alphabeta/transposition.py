"""The transposition table: bounds and best hops of positions that were searched before."""

from typing import Annotated

import numpy as np

from checkers_agents.alphabeta.state import DECIDED, UNKNOWN, Frame, Search
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined
from checkers_env.engine.records import Array, Int8, Int16, Int32, dtype_of

_LOWER_BOUND, _UPPER_BOUND = 1, 2  # an exact value is both


class Entry:
    key: int
    game: Int32  # counts from 1; another game's entry counts as empty
    value: Int16
    hop: Annotated[int, np.uint8]
    depth: Int8
    bound: Int8


ENTRY = dtype_of(Entry)


@inlined
def probe(search: Search, table: Array, frame: Frame) -> int:
    """The frame's value if the table gives a cutoff, or UNKNOWN. Any hit sets its best hop."""
    entry = table[frame.table_key & (len(table) - 1)]
    if entry.key != frame.table_key or entry.game != search.game + 1:
        return UNKNOWN
    frame.best_hop = entry.hop
    value = _adjust_win_distance(widened(entry.value), -frame.height)
    if entry.depth >= frame.depth and (
        (entry.bound & _LOWER_BOUND and value >= frame.beta)
        or (entry.bound & _UPPER_BOUND and value <= frame.alpha)
    ):
        return value
    return UNKNOWN


@inlined
def store(search: Search, table: Array, frame: Frame) -> None:
    """Replaces any entry but a much deeper one."""
    entry = table[frame.table_key & (len(table) - 1)]
    if entry.game == search.game + 1 and entry.depth > frame.depth + 2:
        return
    entry.key, entry.game, entry.depth = frame.table_key, search.game + 1, frame.depth
    entry.value, entry.hop = _adjust_win_distance(frame.best, frame.height), frame.best_hop
    entry.bound = (_LOWER_BOUND if frame.best > frame.original_alpha else 0) | (
        _UPPER_BOUND if frame.best < frame.beta else 0
    )


@inlined
def _adjust_win_distance(value: int, hops: int) -> int:
    """The table counts the way to a win from its own position, and the search from the root."""
    if abs(value) < DECIDED:
        return value
    return value + hops if value > 0 else value - hops
