"""Observations and actions, both from the mover's side. docs/environments.md has the layout."""

import numpy as np

from checkers_env.engine.bits import bit, lowest, shift_right, widened, without_lowest
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import View
from checkers_env.engine.hops import (
    NO_HOP,
    Hops,
    any_hops,
    has_hop,
    landing_of,
    make_hop,
    origin_of,
)
from checkers_env.engine.lanes import by_lane, where
from checkers_env.engine.position import Position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.warps import clear_row

OWN_MEN, OWN_KINGS, FOE_MEN, FOE_KINGS, JUMPER, BLOCKERS, REPEATED, COUNTDOWN = range(8)


@inlined
def action_of(rules: RuleMasks, position: Position, hop: int) -> int:
    return by_lane(_action_between, rules, origin_of(rules, position, hop), landing_of(hop))


@inlined
def _action_between(rules: RuleMasks, origin: int, landing: int) -> int:
    return widened(rules.action_between[origin, landing])


@inlined
def hop_of(rules: RuleMasks, position: Position, legal: Hops, action: int) -> int:
    """The hop that an action stands for, or NO_HOP if it is not legal. Any number is safe."""
    is_known = (action >= 0) & (action < rules.square_count * 4 * rules.reach)
    origin, near, far = by_lane(_meaning_of, rules, where(is_known, action, 0))
    hop = where(bit(landing_of(near)) & position.foe, far, near)
    is_own = origin_of(rules, position, hop) == origin
    return where(is_known & has_hop(legal, hop) & is_own, hop, NO_HOP)


@inlined
def _meaning_of(rules: RuleMasks, action: int) -> tuple[int, int, int]:
    origin, hops = rules.origin_of_action[action], rules.hops_of_action[action]
    return widened(origin), widened(hops[0]), widened(hops[1])


@inlined
def mark_actions(
    index: int, rules: RuleMasks, position: Position, hops: Hops, masks: Array
) -> None:
    """Write the action mask. The four directions go together, so that one loop serves them all."""
    clear_row(masks.view(np.int64), index)
    mask = masks[index]
    while any_hops(hops):
        hops = (
            _mark_lowest(rules, position, 0, hops[0], mask),
            _mark_lowest(rules, position, 1, hops[1], mask),
            _mark_lowest(rules, position, 2, hops[2], mask),
            _mark_lowest(rules, position, 3, hops[3], mask),
        )


@inlined
def _mark_lowest(
    rules: RuleMasks, position: Position, direction: int, landings: int, mask: Array
) -> int:
    """Returns the other landings. With none at all, it changes nothing."""
    hop = make_hop(direction, lowest(landings) & 63)
    mask[action_of(rules, position, hop)] |= landings != 0
    return without_lowest(landings)


@inlined
def _plane_bit(plane: int) -> int:
    return 1 << 8 * plane


@inlined
def draw_planes(index: int, rules: RuleMasks, views: Array, all_cells: Array) -> None:
    """Write the observation. A cell's eight int8 planes are one little-endian word."""
    clear_row(all_cells, index)
    view, cells = views[index], all_cells[index]
    countdown, repeated = rules.countdown_length - view.plies_left, view.repeats != 0
    for cell in range(len(cells) if repeated else min(countdown, len(cells))):
        cells[cell] = _empty_cell(cell, countdown, repeated)
    pieces, foe, kings = view.own | view.foe, view.foe, view.kings
    while pieces:  # whole words are stored, since a GPU would wait long to read one back
        square = lowest(pieces)
        plane = FOE_MEN * (shift_right(foe, square) & 1) + (shift_right(kings, square) & 1)
        cell = rules.cell_of_bit[square]
        cells[cell] = _plane_bit(plane) | _empty_cell(cell, countdown, repeated)
        pieces = without_lowest(pieces)
    if view.jumper:
        _draw_capture(rules, view, cells)


@inlined
def turn_round(cells: Array) -> None:
    """Make one observation into the other player's. The planes of the draw rules stay."""
    for cell in range(len(cells) // 2):
        near, far = cells[cell], cells[len(cells) - 1 - cell]
        cells[cell] = _with_pieces_of(near, far)
        cells[len(cells) - 1 - cell] = _with_pieces_of(far, near)


@inlined
def _with_pieces_of(cell: int, source: int) -> int:
    """`cell` with the pieces and the capture marks of `source`, whose sides are swapped."""
    side, marks = _plane_bit(FOE_MEN) - 1, _plane_bit(REPEATED) - _plane_bit(JUMPER)
    pieces = (source & side) << 8 * FOE_MEN | source >> 8 * FOE_MEN & side
    return cell & -_plane_bit(REPEATED) | source & marks | pieces


@inlined
def _empty_cell(cell: int, countdown: int, repeated: bool) -> int:
    return (cell < countdown) * _plane_bit(COUNTDOWN) | repeated * _plane_bit(REPEATED)


@inlined
def _draw_capture(rules: RuleMasks, view: View, cells: Array) -> None:
    cells[rules.cell_of_bit[lowest(view.jumper)]] |= _plane_bit(JUMPER)
    blockers = view.blockers
    while blockers:
        cells[rules.cell_of_bit[lowest(blockers)]] |= _plane_bit(BLOCKERS)
        blockers = without_lowest(blockers)
