"""Retrograde analysis of one group and its mirror, which the other side's moves lead to.

Each position keeps the best score among its moves that leave the group, and a count of its other
moves. Then, for 0 plies, 1 ply and so on, the positions that are won or lost in that many pass
their score back along the moves that lead to them. What is never decided is a draw. Most groups fit
in the processor's cache.

In a slice with distances, the plies are counted to the end of the game. In any other they are
counted to the conversion: the move that leaves the group, and so restarts the count of moves.
"""

from typing import NamedTuple

import numpy as np

from checkers_agents.tablebases.index import (
    Material,
    foe_placements,
    group_of,
    groups_of,
    index_in_group,
    men_are_fixed,
    men_at,
    position_in_group,
    slice_start,
    subsets_of,
)
from checkers_agents.tablebases.probe import (
    DRAWN,
    SCORE,
    WIN,
    Lookup,
    best_turn,
    has_distance,
    one_ply_earlier,
    plies_of,
    probe,
    sign,
)
from checkers_env.engine.bits import bit, lowest, widened, without_lowest
from checkers_env.engine.compiling import inlined, kernel, outlined
from checkers_env.engine.draws import plies_left, stopped_clocks
from checkers_env.engine.hops import NO_HOP, any_hops, count_hops, next_hop
from checkers_env.engine.lanes import where
from checkers_env.engine.moves import after_hop, can_capture, steps
from checkers_env.engine.position import Position, hand_over, turned
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.rules import Rules

WORKING_BYTES = 6  # for each entry of a group: a score and a count, on both sides

_RUN = 64  # entries that are searched for a score at once, with vector instructions
_NO_STEPS = -1  # in place of a count of moves, where a capture is due or the entry is unused


class Workspace(NamedTuple):
    """Room to solve the groups of one material. Row 1 of each array is for the mirror."""

    material: Material
    subsets: Array
    scores: Array  # the best among the moves of known value
    pending: Array  # the number of other moves


def new_workspace(rules: Rules, pieces: int, material: Material) -> Workspace:
    shape = 2, groups_of(rules, material)[1]
    subsets = subsets_of(len(rules.geometry.squares), pieces - 1)
    return Workspace(material, subsets, np.empty(shape, SCORE), np.empty(shape, np.int8))


class _Side(NamedTuple):
    material: Material
    men: Position
    scores: Array
    pending: Array


@kernel
def solve_groups(
    rules: RuleMasks, lookup: Lookup, work: Workspace, start: int, stop: int, scores: Array
) -> int:
    """Solve and store a range of groups, after all before it. Returns the most plies in them.

    `scores` is the writable form of the lookup's.
    """
    longest, material = 0, work.material
    base = foe_placements(rules, lookup.layout, material) if men_are_fixed(rules) else 1
    for turn in range(start, stop):
        group = _in_order(turn, base)
        side, mirror = _sides(rules, lookup, work, group)
        mirror_group = group_of(rules, lookup.layout, mirror.men)
        is_repeated = material == mirror.material and _in_order(mirror_group, base) < turn
        if is_repeated or (men_are_fixed(rules) and side.men.own & side.men.foe):
            continue
        longest = max(longest, _solve(rules, lookup, work.subsets, side, mirror))
        for part, number in ((side, group), (mirror, mirror_group)):
            _store(lookup, part, number, scores)
    return longest


@kernel
def solve_group(rules: RuleMasks, work: Workspace, group: int, lookup: Lookup) -> None:
    """Solve one group of finished tables again, and leave its scores in `work`."""
    side, mirror = _sides(rules, lookup, work, group)
    _solve(rules, lookup, work.subsets, side, mirror)


@inlined
def _in_order(group: int, base: int) -> int:
    """A move lowers the rank of our men, or raises that of theirs. So their digit counts down."""
    return group + base - 1 - 2 * (group % base)


@inlined
def _sides(rules: RuleMasks, lookup: Lookup, work: Workspace, group: int) -> tuple[_Side, _Side]:
    own = work.material
    men = men_at(rules, lookup.layout, work.subsets, own, group)
    other = Material(own.foe_men, own.foe_kings, own.own_men, own.own_kings)
    return (
        _Side(own, men, work.scores[0], work.pending[0]),
        _Side(other, hand_over(rules, men), work.scores[1], work.pending[1]),
    )


@outlined
def _solve(rules: RuleMasks, lookup: Lookup, subsets: Array, side: _Side, mirror: _Side) -> int:
    known = most_pending = 0  # `known` is the most plies in a score that is there from the start
    for part in (side, mirror):
        for index in range(len(part.scores)):
            at = position_in_group(rules, lookup.layout, subsets, part.material, part.men, index)
            score, pending = _known_moves(rules, lookup, at)
            part.scores[index], part.pending[index] = score, pending
            known = max(known, where(score, plies_of(score), 0))
            most_pending = max(most_pending, pending)
    if not most_pending:
        return known
    for plies in range(WIN):
        decided = 0
        for part, other in ((side, mirror), (mirror, side)):
            decided += _propagate(rules, lookup, subsets, part, other, WIN - plies)
        if not decided and plies >= known:
            break
    longest = 0
    for part in (side, mirror):
        for index in range(len(part.scores)):
            score = widened(part.scores[index])
            part.scores[index] = score = where(part.pending[index] > 0, max(score, 0), score)
            longest = max(longest, where(score, plies_of(score), 0))
    return longest


@inlined
def _known_moves(rules: RuleMasks, lookup: Lookup, position: Position) -> tuple[int, int]:
    """The best score among the moves that leave the group, and the number of other moves."""
    if position.own & position.foe:
        return 0, _NO_STEPS
    if can_capture(rules, position):
        return _on_leaving(lookup, position, best_turn(rules, lookup, position)), _NO_STEPS
    hops = steps(rules, position)
    if not any_hops(hops):
        return WIN * rules.no_move_result, 0
    if plies_left(rules, position, stopped_clocks()) <= 0:
        return 0, 0  # drawn by its material alone
    men, goal = position.own & ~position.kings, where(men_are_fixed(rules), -1, rules.crown_row)
    by_men = steps(rules, Position(men, position.own ^ men | position.foe, 0, 0, 0))
    leaving = (by_men[0] & goal, by_men[1] & goal, by_men[2] & goal, by_men[3] & goal)
    best, hop = -WIN, next_hop(leaving, NO_HOP)
    while hop != NO_HOP:
        reply = probe(rules, lookup, hand_over(rules, after_hop(rules, position, hop)))
        best = max(best, _on_leaving(lookup, position, one_ply_earlier(reply)))
        if best == WIN - 1:
            return best, 0  # no other move can be quicker
        hop = next_hop(leaving, hop)
    return best, count_hops(hops) - count_hops(leaving)


@inlined
def _on_leaving(lookup: Lookup, position: Position, score: int) -> int:
    return score if has_distance(lookup, position) else sign(score) * (WIN - 1)


@inlined
def _propagate(
    rules: RuleMasks, lookup: Lookup, subsets: Array, side: _Side, mirror: _Side, win: int
) -> int:
    """Pass on the score of each position now certain to have `win` or `-win`, and count them."""
    decided, layout = 0, lookup.layout
    for start in range(0, len(side.scores), _RUN):
        run = side.scores[start : start + _RUN]
        if not _contains(run, win):
            continue
        certain = 0
        for offset in range(len(run)):
            # One winning move is enough, while a loss takes them all.
            is_lost = (run[offset] == -win) & (side.pending[start + offset] <= 0)
            certain |= where((run[offset] == win) | is_lost, bit(offset), 0)
        while certain:
            index, certain = start + lowest(certain), without_lowest(certain)
            position = position_in_group(rules, layout, subsets, side.material, side.men, index)
            score = one_ply_earlier(widened(side.scores[index]))
            _update_predecessors(rules, lookup, position, mirror, score)
            decided += 1
    return decided


@inlined
def _contains(run: Array, win: int) -> bool:
    found, won, lost = False, np.int16(win), np.int16(-win)
    for index in range(len(run)):
        found |= (run[index] == won) | (run[index] == lost)
    return found


@inlined
def _update_predecessors(
    rules: RuleMasks, lookup: Lookup, position: Position, mirror: _Side, score: int
) -> None:
    seen, occupied = hand_over(rules, position), position.own | position.foe
    movers = position.foe & where(men_are_fixed(rules), position.kings, -1)
    while movers:
        piece, movers = bit(lowest(movers)), without_lowest(movers)
        # The other side plays down the board, so its steps up the board are its moves taken back.
        hops = steps(rules, Position(piece, occupied ^ piece, position.kings, 0, 0))
        origins = turned(rules, hops[0] | hops[1] | hops[2] | hops[3])
        landing = turned(rules, piece)
        while origins:
            moved, origins = bit(lowest(origins)) | landing, without_lowest(origins)
            kings = seen.kings ^ where(seen.kings & landing, moved, 0)
            before = Position(seen.own ^ moved, seen.foe, kings, 0, 0)
            index = index_in_group(rules, lookup.layout, before)
            is_open, best = mirror.pending[index] > 0, widened(mirror.scores[index])
            mirror.pending[index] -= is_open
            mirror.scores[index] = where(is_open, max(best, score), best)


@inlined
def _store(lookup: Lookup, side: _Side, group: int, scores: Array) -> None:
    layout, material = lookup.layout, side.material
    first = slice_start(layout, material) + group * len(side.scores)
    pieces = material.own_men + material.own_kings + material.foe_men + material.foe_kings
    if pieces <= layout.distances:
        for index in range(len(side.scores)):
            scores[first + index] = side.scores[index]
        return
    for index in range(len(side.scores)):
        is_blank = (pieces == layout.pieces) & (side.pending[index] == _NO_STEPS)
        code, entry = where(is_blank, 0, DRAWN + sign(widened(side.scores[index]))), first + index
        lookup.results[entry >> 2] |= code << 2 * (entry & 3)
