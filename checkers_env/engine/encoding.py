"""Observations and actions, both from the mover's side. docs/environments.md has the layout."""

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
from checkers_env.engine.tables import Tables

ENCODING_VERSION = 0

OWN_MEN, OWN_KINGS, FOE_MEN, FOE_KINGS, JUMPER, BLOCKERS, REPEATED, COUNTDOWN = range(8)


@inlined
def action_of(rules: Tables, position: Position, hop: int) -> int:
    origin = origin_of(rules, position, hop)
    line = rules.square_of_bit[origin] * 4 + direction_of(hop)
    if not rules.kings_fly:
        return line
    return line * rules.reach + count(passed_squares(rules, origin, hop))


@inlined
def hop_of(rules: Tables, position: Position, legal: Hops, action: int) -> int:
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
def mark_actions(rules: Tables, position: Position, hops: Hops, mask: Array) -> None:
    """Write the action mask."""
    for action in range(len(mask)):
        mask[action] = 0
    if rules.kings_fly:
        hop = next_hop(hops, NO_HOP)
        while hop != NO_HOP:
            mask[action_of(rules, position, hop)] = 1
            hop = next_hop(hops, hop)
        return
    # Short hops are marked a piece at a time, which takes fewer branches.
    origins = (
        _short_origins(rules, position, hops, 0),
        _short_origins(rules, position, hops, 1),
        _short_origins(rules, position, hops, 2),
        _short_origins(rules, position, hops, 3),
    )
    movers = origins[0] | origins[1] | origins[2] | origins[3]
    while movers:
        index = lowest(movers)
        line = rules.square_of_bit[index] * 4
        for direction in range(4):
            mask[line + direction] = shift_right(origins[direction], index) & 1
        movers = without_lowest(movers)


@inlined
def _short_origins(rules: Tables, position: Position, hops: Hops, direction: int) -> int:
    behind = neighbours(rules, landings_toward(hops, direction), 3 - direction)
    return behind & position.own | neighbours(rules, behind & position.foe, 3 - direction)


@inlined
def _lit(plane: int) -> int:
    return 1 << 8 * plane


@inlined
def draw_planes(rules: Tables, view: View, cells: Array) -> None:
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
def _draw_pieces(rules: Tables, view: View, cells: Array) -> None:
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
    """`_draw_pieces` for the usual board, with no branches: two rows are one byte of a bitboard."""
    own, foe, kings = view.own, view.foe, view.kings
    for rows in range(4):
        pieces = (own >> 9 * rows & 0xFF) | (foe >> 9 * rows & 0xFF) << 8 * FOE_MEN
        crowns = (kings >> 9 * rows & 0xFF) * (_lit(OWN_MEN) | _lit(FOE_MEN))
        planes = pieces & ~crowns | (pieces & crowns) << 8
        for square in range(8):
            dark = 16 * rows + 2 * square + (square < 4)
            cells[dark], cells[dark ^ 1] = planes >> square & 0x01010101, 0
