"""Reading the tables from compiled code.

A score is for the side to move: `WIN - plies` for a win, `plies - WIN` for a loss, and 0 for a
draw. So the best move is always the one with the highest score.
"""

from typing import NamedTuple

import numpy as np

from checkers_agents.tablebases.layout import Layout, index_in_slice, layout_of, slice_start
from checkers_env.engine.bits import count, scratch
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.hops import NO_HOP, next_hop
from checkers_env.engine.moves import after_hop, legal_hops, pop_frame, push_frame
from checkers_env.engine.position import Position, hand_over, load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.rules import Rules

SCORE = np.dtype("<i2")
WIN = 30_000
UNKNOWN = -(2**15)


class Lookup(NamedTuple):
    """The tables as kernels take them."""

    layout: Layout
    scores: Array


def lookup_of(rules: Rules, pieces: int, scores: Array) -> Lookup:
    """Always read-only, so that a kernel is compiled once for tables in files and in memory."""
    view = np.asarray(scores).view()
    view.flags.writeable = False
    return Lookup(layout_of(rules, pieces), view)


NO_TABLES = lookup_of(Rules(), 0, np.empty(0, SCORE))  # covers nothing


@inlined
def covers(lookup: Lookup, position: Position) -> bool:
    return count(position.own | position.foe) <= lookup.layout.pieces


@inlined
def probe(rules: RuleMasks, lookup: Lookup, position: Position) -> int:
    """The score of a position that the tables cover. It may be in mid-capture."""
    if position.jumper or not position.foe:
        return best_turn(rules, lookup, position)
    return stored_score(rules, lookup, position)


@outlined
def stored_score(rules: RuleMasks, lookup: Lookup, position: Position) -> int:
    """`probe` for a position that a whole turn has led to. Quicker to compile."""
    if not position.own:
        return -WIN
    start = slice_start(lookup.layout, position)
    return lookup.scores[start + index_in_slice(rules, lookup.layout, position)] + 0


@inlined
def plies_of(score: int) -> int:
    """The length of a win or a loss."""
    return WIN - abs(score)


@inlined
def one_ply_earlier(score: int) -> int:
    """What a position is worth to the player who moves into it."""
    return -score + (score > 0) - (score < 0)


@outlined
def best_turn(rules: RuleMasks, lookup: Lookup, position: Position) -> int:
    """The score of a position, from those at the ends of all its routes."""
    stack = scratch()
    best, depth, hop = -WIN, 0, NO_HOP
    hops = legal_hops(rules, position)
    while True:
        hop = next_hop(hops, hop)
        if hop == NO_HOP:
            if depth == 0:
                return best
            depth -= 1
            position, hop = pop_frame(stack, depth)
        else:
            after = after_hop(rules, position, hop)
            if not after.jumper:
                reply = stored_score(rules, lookup, hand_over(rules, after))
                best = max(best, one_ply_earlier(reply))
                continue
            push_frame(stack, depth, position, hop)
            depth, position, hop = depth + 1, after, NO_HOP
        hops = legal_hops(rules, position)


@inlined
def probe_game(index: int, rules: RuleMasks, lookup: Lookup, games: Array, scores: Array) -> None:
    position = load_position(games[index])
    scores[index] = probe(rules, lookup, position) if covers(lookup, position) else UNKNOWN
