"""Probing the tables from compiled code.

A score is for the side to move: `WIN - plies` for a win, `plies - WIN` for a loss, and 0 for a
draw. So the best move is always the one with the highest score. A result with no distance counts
as `FAR` plies long.

Results are compressed, and a kernel cannot decompress them. If it needs a block that is not at
hand, it notes that and reads a draw. Its caller then fetches the block and runs it again.
"""

from typing import NamedTuple

import numpy as np

from checkers_agents.tablebases.index import (
    BLOCK_ENTRIES,
    Layout,
    index_in_slice,
    material_of,
    slice_start,
)
from checkers_env.engine.bits import count, scratch, shift_right, widened
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.lanes import prefetch
from checkers_env.engine.moves import begin_routes, can_capture, next_route
from checkers_env.engine.position import Position, hand_over, load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

SCORE = np.dtype("<i2")
WIN = 30_000
FAR = 1000
UNKNOWN = -(2**15)

BLOCK_BYTES = BLOCK_ENTRIES // 4
BLANK, DRAWN = 0, 2  # a result's two bits. A loss is one less than a draw, and a win one more.
ABSENT, _WANTED = -1, -2  # in place of a block's slot
_GAMES_AHEAD = 8  # of a batch, which are fetched from memory early


class Lookup(NamedTuple):
    """The tables as kernels take them."""

    layout: Layout
    scores: Array  # read-only, so that one kernel serves tables in files and in memory
    results: Array  # the blocks at hand, as bytes
    slots: Array  # where each block lies among those
    wanted: Array  # how many blocks were missed, and then their numbers


@inlined
def covers(lookup: Lookup, position: Position) -> bool:
    return count(position.own | position.foe) <= lookup.layout.pieces


@inlined
def has_distance(lookup: Lookup, position: Position) -> bool:
    return count(position.own | position.foe) <= lookup.layout.distances


@inlined
def is_left_out(rules: RuleMasks, lookup: Lookup, position: Position) -> bool:
    """Results with the most pieces skip the positions with a capture, which compress badly."""
    pieces, layout = count(position.own | position.foe), lookup.layout
    return pieces == layout.pieces > layout.distances and can_capture(rules, position)


@inlined
def has_missed(lookup: Lookup) -> bool:
    return lookup.wanted[0] != 0


@inlined
def probe(rules: RuleMasks, lookup: Lookup, position: Position) -> int:
    """The score of a position that the tables cover. It may be in mid-capture."""
    if _is_stored(rules, lookup, position):
        return stored_score(rules, lookup, position)
    score = best_turn(rules, lookup, position)
    return score if has_distance(lookup, position) else sign(score) * (WIN - FAR)


@inlined
def _is_stored(rules: RuleMasks, lookup: Lookup, position: Position) -> bool:
    return not (position.jumper or not position.foe or is_left_out(rules, lookup, position))


@outlined
def stored_score(rules: RuleMasks, lookup: Lookup, position: Position) -> int:
    """`probe` for a position that a whole turn has led to, and that is not left out."""
    if not position.own:
        return WIN * rules.no_move_result
    entry = _entry_of(rules, lookup.layout, position)
    if has_distance(lookup, position):
        return widened(lookup.scores[entry])
    return _result_at(lookup, entry)


@inlined
def _entry_of(rules: RuleMasks, layout: Layout, position: Position) -> int:
    return slice_start(layout, material_of(position)) + index_in_slice(rules, layout, position)


@inlined
def _result_at(lookup: Lookup, entry: int) -> int:
    block, offset = entry // BLOCK_ENTRIES, entry & BLOCK_ENTRIES - 1
    slot = widened(lookup.slots[block])
    if slot < 0:
        _note_miss(lookup, block)
        return 0
    four = widened(lookup.results[slot * BLOCK_BYTES + (offset >> 2)])
    return ((shift_right(four, 2 * (offset & 3)) & 3) - DRAWN) * (WIN - FAR)


@inlined
def _note_miss(lookup: Lookup, block: int) -> None:
    missed = lookup.wanted[0] + 1
    if lookup.slots[block] == ABSENT and missed < len(lookup.wanted):
        lookup.slots[block], lookup.wanted[0], lookup.wanted[missed] = _WANTED, missed, block


@inlined
def sign(score: int) -> int:
    return widened(score > 0) - widened(score < 0)


@inlined
def plies_of(score: int) -> int:
    """The length of a win or a loss."""
    return WIN - abs(score)


@inlined
def one_ply_earlier(score: int) -> int:
    """A position's score for the player who moves into it."""
    return sign(score) - score


@outlined
def best_turn(rules: RuleMasks, lookup: Lookup, position: Position) -> int:
    """The score of a position, from the stored ones at the ends of all its routes."""
    stack, depth, best = scratch(), 0, -WIN
    begin_routes(rules, stack, position)
    while True:
        depth, after = next_route(rules, stack, depth)
        if depth < 0:
            return best if best > -WIN else WIN * rules.no_move_result
        best = max(best, one_ply_earlier(stored_score(rules, lookup, hand_over(rules, after))))


@inlined
def probe_game(
    index: int, rules: RuleMasks, lookup: Lookup, games: Array, entries: Array, scores: Array
) -> None:
    """`entries` starts at -1, and keeps the place of each result for the run after a miss."""
    prefetch(games, index + _GAMES_AHEAD, 0)
    if entries[index] < 0:
        position = load_position(games[index])
        if not covers(lookup, position):
            scores[index] = UNKNOWN
        elif (
            position.own
            and not has_distance(lookup, position)
            and _is_stored(rules, lookup, position)
        ):
            entries[index] = _entry_of(rules, lookup.layout, position)
        else:
            scores[index] = probe(rules, lookup, position)
    if entries[index] >= 0:
        scores[index] = _result_at(lookup, entries[index])
