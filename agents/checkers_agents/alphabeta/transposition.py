"""The transposition table: bounds and best hops of positions that were searched before."""

from typing import Annotated

import numpy as np

from checkers_agents.alphabeta.state import DECIDED, UNKNOWN, Frame, Memory
from checkers_agents.networks.vectors import BYTES
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined
from checkers_env.engine.lanes import prefetch
from checkers_env.engine.records import Array, Int8, Int16, dtype_of

_LOWER_BOUND, _UPPER_BOUND = 1, 2  # an exact value is both
_LAST_SEARCH = 2**16 - 1


class Entry:
    key: int
    search: Annotated[int, np.uint16]  # the last one that used it
    value: Int16
    hop: Annotated[int, np.uint8]
    depth: Int8
    bound: Int8


ENTRY = dtype_of(Entry)
_ENTRIES_PER_LINE = BYTES // ENTRY.itemsize


@inlined
def forget(memory: Memory, table: Array) -> None:
    """Empty the table for a new game. Raising the generation number is usually enough."""
    if memory.searches > _LAST_SEARCH // 2:
        for index in range(len(table)):
            table[index].search = 0
        memory.searches = 0
    memory.first_search = memory.searches + 1


@inlined
def count_search(memory: Memory) -> None:
    memory.searches = min(memory.searches + 1, _LAST_SEARCH)


@inlined
def warm(table: Array) -> None:
    """Prefetch the table, since other games evicted it and sequential reads are fastest."""
    for index in range(0, len(table), _ENTRIES_PER_LINE):
        prefetch(table, index, 0)


@inlined
def expect_probe(table: Array, key: int) -> None:
    prefetch(table, key & (len(table) - 1), 0)


@inlined
def probe(memory: Memory, table: Array, frame: Frame) -> int:
    """The frame's value if the table gives a cutoff, or UNKNOWN. Any hit sets its best hop."""
    entry = table[frame.table_key & (len(table) - 1)]
    if entry.key != frame.table_key or entry.search < memory.first_search:
        return UNKNOWN
    frame.best_hop, entry.search = entry.hop, memory.searches
    value = _adjust_win_distance(widened(entry.value), -frame.height)
    if entry.depth >= frame.depth and (
        (entry.bound & _LOWER_BOUND and value >= frame.beta)
        or (entry.bound & _UPPER_BOUND and value <= frame.alpha)
    ):
        return value
    return UNKNOWN


@inlined
def store(memory: Memory, table: Array, frame: Frame) -> None:
    """Replaces any entry but a much deeper one that this search has used."""
    entry = table[frame.table_key & (len(table) - 1)]
    if entry.search == memory.searches and entry.depth > frame.depth + 2:
        return
    entry.key, entry.search, entry.depth = frame.table_key, memory.searches, frame.depth
    entry.value, entry.hop = _adjust_win_distance(frame.best, frame.height), frame.best_hop
    entry.bound = (_LOWER_BOUND if frame.best > frame.original_alpha else 0) | (
        _UPPER_BOUND if frame.best < frame.beta else 0
    )


@inlined
def _adjust_win_distance(value: int, hops: int) -> int:
    """Convert a win's distance between the table (from the node) and the search (from root)."""
    if abs(value) < DECIDED:
        return value
    return value + hops if value > 0 else value - hops
