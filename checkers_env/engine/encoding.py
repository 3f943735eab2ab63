"""Observations and actions, both from the mover's side. docs/environments.md has the layout."""

import numpy as np

from checkers_env.engine.bits import bit, count, lowest, shift_right, without_lowest
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import View
from checkers_env.engine.hops import (
    NO_HOP,
    Hops,
    direction_of,
    has_hop,
    landings_toward,
    make_hop,
    next_hop,
    origin_of,
    passed_squares,
)
from checkers_env.engine.moves import neighbours
from checkers_env.engine.position import Position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

ENCODING_VERSION = 0

OWN_MEN, OWN_KINGS, FOE_MEN, FOE_KINGS, JUMPER, BLOCKERS, REPEATED, COUNTDOWN = range(8)

_LOW_BITS = 0x0101010101010101  # the lowest of each byte


@inlined
def action_of(rules: RuleMasks, position: Position, hop: int) -> int:
    origin = origin_of(rules, position, hop)
    line = rules.square_of_bit[origin] * 4 + direction_of(hop)
    if not rules.kings_fly:
        return line
    return line * rules.reach + count(passed_squares(rules, origin, hop))


@inlined
def hop_of(rules: RuleMasks, position: Position, legal: Hops, action: int) -> int:
    """The hop that an action stands for, or NO_HOP if it is not legal. Any number is safe."""
    if not 0 <= action < rules.square_count * 4 * rules.reach:
        return NO_HOP
    line, passed = (action // rules.reach, action % rules.reach) if rules.kings_fly else (action, 0)
    origin, direction = rules.bit_of_square[line >> 2], line & 3
    landing = neighbours(rules, bit(origin), direction)
    for _ in range(passed):
        landing = neighbours(rules, landing, direction)
    if not rules.kings_fly and landing & position.foe:
        landing = neighbours(rules, landing, direction)
    hop = make_hop(direction, lowest(landing))
    if landing and has_hop(legal, hop) and origin_of(rules, position, hop) == origin:
        return hop
    return NO_HOP


@inlined
def mark_actions(rules: RuleMasks, position: Position, hops: Hops, mask: Array) -> None:
    """Write the action mask."""
    if rules.square_count == 32 and not rules.kings_fly:
        _mark_128_actions(rules, position, hops, mask.view(np.int64))
        return
    for action in range(len(mask)):
        mask[action] = 0
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        mask[action_of(rules, position, hop)] = 1
        hop = next_hop(hops, hop)


@inlined
def _mark_128_actions(rules: RuleMasks, position: Position, hops: Hops, words: Array) -> None:
    """The American mask with no branches. A word holds the four directions of two squares."""
    origins = (
        _short_origins(rules, position, hops, 0),
        _short_origins(rules, position, hops, 1),
        _short_origins(rules, position, hops, 2),
        _short_origins(rules, position, hops, 3),
    )
    for rows in range(4):
        directions = 0
        for direction in range(4):
            directions |= _two_rows(origins[direction], rows) << 8 * direction
        directions |= directions << 31  # the upper half runs one square ahead
        for pair in range(4):
            words[4 * rows + pair] = directions >> 2 * pair & _LOW_BITS


@inlined
def _two_rows(bits: int, rows: int) -> int:
    """On the board of 32 squares, each two rows are one byte, and a spare bit follows it."""
    return bits >> 9 * rows & 0xFF


@inlined
def _short_origins(rules: RuleMasks, position: Position, hops: Hops, direction: int) -> int:
    behind = neighbours(rules, landings_toward(hops, direction), 3 - direction)
    return behind & position.own | neighbours(rules, behind & position.foe, 3 - direction)


@inlined
def _lit(plane: int) -> int:
    return 1 << 8 * plane


@inlined
def draw_planes(rules: RuleMasks, view: View, cells: Array) -> None:
    """Write the observation. A cell's eight int8 planes are one little-endian word of `cells`."""
    if rules.square_count == 32:
        _draw_32_squares(view, cells)
    else:
        _draw_pieces(rules, view, cells)
    for cell in range(min(rules.countdown_length - view.plies_left, len(cells))):
        cells[cell] |= _lit(COUNTDOWN)
    if view.repeats:
        for cell in range(len(cells)):
            cells[cell] |= _lit(REPEATED)
    if view.jumper:
        cells[rules.cell_of_bit[lowest(view.jumper)]] |= _lit(JUMPER)
        blockers = view.blockers
        while blockers:
            cells[rules.cell_of_bit[lowest(blockers)]] |= _lit(BLOCKERS)
            blockers = without_lowest(blockers)


@inlined
def _draw_pieces(rules: RuleMasks, view: View, cells: Array) -> None:
    for cell in range(len(cells)):
        cells[cell] = 0
    pieces = view.own | view.foe
    while pieces:
        index = lowest(pieces)
        plane = FOE_MEN * (shift_right(view.foe, index) & 1) + (shift_right(view.kings, index) & 1)
        cells[rules.cell_of_bit[index]] = _lit(plane)
        pieces = without_lowest(pieces)


@inlined
def _draw_32_squares(view: View, cells: Array) -> None:
    """`_draw_pieces` for the usual board, with no branches. Each plane has a byte of `planes`."""
    own, foe, kings = view.own, view.foe, view.kings
    for rows in range(4):
        pieces = _two_rows(own, rows) | _two_rows(foe, rows) << 8 * FOE_MEN
        crowns = _two_rows(kings, rows) * (_lit(OWN_MEN) | _lit(FOE_MEN))
        planes = pieces & ~crowns | (pieces & crowns) << 8
        for square in range(8):
            dark = 16 * rows + 2 * square + (square < 4)
            cells[dark], cells[dark ^ 1] = planes >> square & _LOW_BITS, 0
