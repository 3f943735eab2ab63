"""Retrograde analysis of one material and its mirror, given all earlier stages.

Each position keeps the best score among its moves of known value, and a count of its other moves.
Captures and crownings are known from the start. Then, for 0 plies, 1 ply and so on, the positions
that are won or lost in that many pass their score back along the moves that lead to them. So moves
are generated at most twice a position. What is never decided is a draw.
"""

from threading import Event
from typing import NamedTuple

import numpy as np

from checkers_agents.tablebases.layout import (
    Layout,
    Material,
    index_in_slice,
    position_at,
    slices_of,
)
from checkers_agents.tablebases.probing import (
    WIN,
    Lookup,
    best_turn,
    lookup_of,
    one_ply_earlier,
    plies_of,
    stored_score,
)
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import bit, count
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.draws import plies_left, stopped_clocks
from checkers_env.engine.hops import NO_HOP, any_hops, count_hops, landing_of, next_hop, origin_of
from checkers_env.engine.moves import after_hop, can_capture, steps
from checkers_env.engine.position import Position, hand_over
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_of
from checkers_env.rules import Rules

WORKING_BYTES = 3  # for each entry being solved, besides its score

_BLOCK = 128  # entries that are searched for a score at once, with vector instructions


class Unsolved(NamedTuple):
    """One slice during the analysis."""

    material: Material
    scores: Array  # the best among the moves of known value
    pending: Array  # the number of other moves


def solve(
    rules: Rules, pieces: int, scores: Array, material: Material, cpu: Cpu, stop: Event
) -> bool:
    """Fill in the `scores` of `material` and its mirror. False if `stop` was set first."""
    rule_masks, lookup = rule_masks_of(rules), lookup_of(rules, pieces, scores)
    parts: dict[Material, Unsolved] = {}
    longest = 0  # of the wins and losses that are known from the start
    for side in {material, material.mirror}:
        if stop.is_set():
            return False
        entries = scores[slices_of(rules, pieces)[side]]
        parts[side] = Unsolved(side, entries, np.empty(len(entries), np.uint8))
        longest = max(longest, _start_slice(rule_masks, lookup, parts[side], cpu))
    for plies in range(WIN):
        if stop.is_set():
            return False
        score = WIN - plies if plies % 2 else plies - WIN
        decided = sum(
            _pass_back(rule_masks, lookup.layout, part, parts[side.mirror], score)
            for side, part in parts.items()
        )
        if not decided and plies >= longest:
            break
    for part in parts.values():
        part.scores[(part.pending > 0) & (part.scores < 0)] = 0
    return True


def _start_slice(rule_masks: RuleMasks, lookup: Lookup, part: Unsolved, cpu: Cpu) -> int:
    longest: list[int] = []
    cpu.spread(
        lambda start, stop: longest.append(_start_entries(rule_masks, lookup, part, start, stop)),
        len(part.scores),
        grain=8192,
    )
    return max(longest)


@kernel
def _start_entries(rules: RuleMasks, lookup: Lookup, part: Unsolved, start: int, stop: int) -> int:
    """Score the moves that leave the slice. Returns the most plies in any of those scores."""
    longest = 0
    for index in range(start, stop):
        position = position_at(rules, lookup.layout, part.material, index)
        score, pending = _known_moves(rules, lookup, position)
        part.scores[index], part.pending[index] = score, pending
        if score:
            longest = max(longest, plies_of(score))
    return longest


@inlined
def _known_moves(rules: RuleMasks, lookup: Lookup, position: Position) -> tuple[int, int]:
    """The best score among captures and crownings, and the number of other moves."""
    if position.own & position.foe:
        return 0, 0
    if can_capture(rules, position):
        return best_turn(rules, lookup, position), 0
    hops = steps(rules, position)
    if any_hops(hops) and plies_left(rules, position, stopped_clocks()) <= 0:
        return 0, 0  # drawn by its material alone
    best, pending, last_row = -WIN, count_hops(hops), rules.crown_row
    arrivals = (hops[0] & last_row, hops[1] & last_row, hops[2] & last_row, hops[3] & last_row)
    hop = next_hop(arrivals, NO_HOP)
    while hop != NO_HOP:
        after = after_hop(rules, position, hop)
        if count(after.kings) > count(position.kings):
            reply = stored_score(rules, lookup, hand_over(rules, after))
            best, pending = max(best, one_ply_earlier(reply)), pending - 1
        hop = next_hop(arrivals, hop)
    return best, pending


@kernel
def _pass_back(
    rules: RuleMasks, layout: Layout, part: Unsolved, mirror: Unsolved, score: int
) -> int:
    """Tell `mirror` of each position whose score is now certain to be `score`, and count them."""
    decided = 0
    for start in range(0, len(part.scores), _BLOCK):
        block = part.scores[start : start + _BLOCK]
        if not _holds(block, score):
            continue
        for index in range(start, start + len(block)):
            # One winning move is enough, while a loss takes them all.
            if part.scores[index] == score and (score > 0 or part.pending[index] == 0):
                position = position_at(rules, layout, part.material, index)
                _tell_predecessors(rules, layout, position, mirror, one_ply_earlier(score))
                decided += 1
    return decided


@inlined
def _holds(block: Array, score: int) -> bool:
    found, wanted = False, np.int16(score)
    for index in range(len(block)):
        found |= block[index] == wanted
    return found


@inlined
def _tell_predecessors(
    rules: RuleMasks, layout: Layout, position: Position, mirror: Unsolved, score: int
) -> None:
    # The other side plays down the board, so its steps up the board are its moves taken back.
    swapped = Position(position.foe, position.own, position.kings, 0, 0)
    hops = steps(rules, swapped)
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        moved = bit(origin_of(rules, swapped, hop)) | bit(landing_of(hop))
        kings = position.kings ^ moved if position.kings & moved else position.kings
        before = hand_over(rules, Position(position.own, position.foe ^ moved, kings, 0, 0))
        index = index_in_slice(rules, layout, before)
        if mirror.pending[index]:  # otherwise a capture was due there, and the step illegal
            mirror.pending[index] -= 1
            mirror.scores[index] = max(mirror.scores[index], score)
        hop = next_hop(hops, hop)
