"""What `encoding.py` writes a square at a time, written for lanes of games with vector stores."""

import numpy as np

from checkers_env.engine.bits import shift_right
from checkers_env.engine.compiling import inlined
from checkers_env.engine.encoding import COUNTDOWN, REPEATED, mark_actions
from checkers_env.engine.game import View
from checkers_env.engine.hops import Hops
from checkers_env.engine.lanes import (
    LANES,
    at,
    by_lane,
    consecutive,
    least_bytes,
    load_lanes,
    prefetch,
    store_lanes,
    where,
)
from checkers_env.engine.moves import neighbours
from checkers_env.engine.position import Position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import DRAW_PLANES, LOW_BITS, PIECE_PLANES, RuleMasks

_CELLS = 100  # of the largest board
_GAMES_AHEAD = 4 * LANES  # far enough for a line to arrive from main memory
_LINE = 64

# With a piece in every plane of every cell, any observation would be a run of these words.
_FULL_CELLS = PIECE_PLANES | np.repeat(
    [lit << 8 * COUNTDOWN | repeated << 8 * REPEATED for repeated in (0, 1) for lit in (1, 0)],
    _CELLS,
)


@inlined
def _fetch_output(rows: Array, index: int, row_length: int, offset: int) -> None:
    """Ask for a line of a later game's row. Call it beside each store: a burst would stall."""
    prefetch(rows, (index + _GAMES_AHEAD) * row_length, offset)


@inlined
def _action_count(rules: RuleMasks) -> int:
    return 4 * rules.square_count * rules.reach


@inlined
def draw_planes_by_strips(
    index: int, rules: RuleMasks, position: Position, views: Array, cells: Array
) -> None:
    """A byte of `bits` holds one plane of a strip, and a cell's mask picks its bit from each."""
    own, foe, kings, jumper, blockers = position
    blockers = where(rules.captured_block | rules.last_victim_blocks, blockers, 0)
    planes = own & ~kings, own & kings, foe & ~kings, foe & kings, jumper, blockers
    run = by_lane(_run_of_draw_planes, rules, at(views, index))
    for strip in range(rules.strip_count):
        bits = DRAW_PLANES
        for plane in range(len(planes)):
            bits |= (shift_right(planes[plane], rules.strip_bits[strip]) & 0xFF) << 8 * plane
        by_lane(_draw_strip, rules, cells, index, strip, bits, run)


@inlined
def _run_of_draw_planes(rules: RuleMasks, view: View) -> int:
    lit = min(max(rules.countdown_length - view.plies_left, 0), _CELLS)
    return 2 * _CELLS * (view.repeats != 0) + _CELLS - lit


@inlined
def _draw_strip(
    rules: RuleMasks, cells: Array, index: int, strip: int, bits: int, run: int
) -> None:
    """Here the lanes are cells of one game."""
    for part in range(0, rules.strip_length, LANES):
        cell, entry = rules.strip_cells[strip] + part, rules.strip_length * strip + part
        if part % 8 == 0:
            _fetch_output(cells, index, rules.cell_count, 8 * cell)
        own_bits = bits & load_lanes(rules.cell_masks, entry)
        words = least_bytes(own_bits, load_lanes(_FULL_CELLS, run + cell))
        store_lanes(cells, index * rules.cell_count + cell, words)


@inlined
def mark_actions_of_lanes(
    index: int, rules: RuleMasks, position: Position, hops: Hops, masks: Array
) -> None:
    """The American mask needs no branch. A word holds the four directions of two squares."""
    if not rules.has_american_actions:
        by_lane(_mark_row, index, rules, position, hops, masks)
        return
    origins = (
        _short_origins(rules, position, hops[0], 3),
        _short_origins(rules, position, hops[1], 2),
        _short_origins(rules, position, hops[2], 1),
        _short_origins(rules, position, hops[3], 0),
    )
    for rows in range(4):  # two of them are a byte of a bitboard, and a spare bit follows
        directions = 0
        for direction in range(4):
            directions |= (shift_right(origins[direction], 9 * rows) & 0xFF) << 8 * direction
        directions |= directions << 31  # the upper half runs one square ahead
        by_lane(_mark_two_rows, rules, masks, index, rows, directions)


@inlined
def _mark_row(index: int, rules: RuleMasks, position: Position, hops: Hops, masks: Array) -> None:
    for offset in range(0, _action_count(rules), _LINE):
        _fetch_output(masks, index, _action_count(rules), offset)
    mark_actions(index, rules, position, hops, masks)


@inlined
def _short_origins(rules: RuleMasks, position: Position, landings: int, backward: int) -> int:
    behind = neighbours(rules, landings, backward)
    return behind & position.own | neighbours(rules, behind & position.foe, backward)


@inlined
def _mark_two_rows(rules: RuleMasks, masks: Array, index: int, rows: int, directions: int) -> None:
    words = shift_right(directions, consecutive(0) << 1) & LOW_BITS
    if rows % 2 == 0:
        _fetch_output(masks, index, _action_count(rules), 32 * rows)
    store_lanes(masks, index * _action_count(rules) + 32 * rows, words)
