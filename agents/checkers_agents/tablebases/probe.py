"""Probing the tables from compiled code, and choosing the best move by them.

A score is for the side to move: `WIN - plies` for a win, `plies - WIN` for a loss, and 0 for a
draw. So the best move is always the one with the highest score.
"""

from typing import NamedTuple, cast

import numpy as np

from checkers_agents.tablebases.index import Layout, index_in_slice, layout_of, slice_start
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import count, scratch, widened
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import GAME, NO_MOVES, Game, hops_of, play
from checkers_env.engine.hops import NO_HOP, count_hops, next_hop
from checkers_env.engine.moves import after_hop, begin_routes, next_route
from checkers_env.engine.position import Position, hand_over, load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.games import Games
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
        return WIN * rules.no_move_result
    start = slice_start(lookup.layout, position)
    return widened(lookup.scores[start + index_in_slice(rules, lookup.layout, position)])


@inlined
def plies_of(score: int) -> int:
    """The length of a win or a loss."""
    return WIN - abs(score)


@inlined
def one_ply_earlier(score: int) -> int:
    """A position's score for the player who moves into it."""
    return -score + (score > 0) - (score < 0)


@outlined
def best_turn(rules: RuleMasks, lookup: Lookup, position: Position) -> int:
    """The score of a position, from those at the ends of all its routes."""
    stack, depth, best = scratch(), 0, -WIN
    begin_routes(rules, stack, position)
    while True:
        depth, after = next_route(rules, stack, depth)
        if depth < 0:
            return best if best > -WIN else WIN * rules.no_move_result
        best = max(best, one_ply_earlier(stored_score(rules, lookup, hand_over(rules, after))))


@inlined
def probe_game(index: int, rules: RuleMasks, lookup: Lookup, games: Array, scores: Array) -> None:
    position = load_position(games[index])
    scores[index] = probe(rules, lookup, position) if covers(lookup, position) else UNKNOWN


def covered(lookup: Lookup, games: Games) -> Array:
    """Which games have few enough pieces."""
    occupied = (games.records["own"] | games.records["foe"]).view(np.uint64)
    return np.bitwise_count(occupied) <= cast(np.void, lookup.layout)["pieces"]


def best_actions(lookup: Lookup, games: Games, cpu: Cpu) -> Array:
    """The quickest win, the slowest loss, or the draw that leaves the most ways to go wrong.

    Each game must be covered and have a move. The exam's opponent plays so too: a change here
    needs a new version of both the exam and the `perfect` bot.
    """
    actions, children = np.empty(len(games), np.int64), np.empty(len(games), GAME)
    cpu.run(_choose, len(games), games.rules, lookup, games.records, children, actions, grain=256)
    return actions


@inlined
def _choose(
    index: int, rules: RuleMasks, lookup: Lookup, games: Array, children: Array, actions: Array
) -> None:
    game, child = games[index], children[index]
    position, hops = load_position(game), hops_of(game)
    chosen, best = NO_HOP, (-WIN - 1, 0, 0, 0.0)
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        children[index] = game
        play(rules, child, hop)
        score = _hop_score(rules, lookup, position, hop)
        drawn_by_rule = child.verdict > NO_MOVES
        traps = _losing_share(rules, lookup, child) if score == 0 and not child.jumper else 0.0
        preference = (0 if drawn_by_rule else score, score, 0 - child.repeats, traps)
        if preference > best:
            chosen, best = hop, preference
        hop = next_hop(hops, hop)
    actions[index] = action_of(rules, position, chosen)


@outlined
def _hop_score(rules: RuleMasks, lookup: Lookup, position: Position, hop: int) -> int:
    after = after_hop(rules, position, hop)
    if after.jumper:
        return best_turn(rules, lookup, after)
    return one_ply_earlier(stored_score(rules, lookup, hand_over(rules, after)))


@inlined
def _losing_share(rules: RuleMasks, lookup: Lookup, game: Game) -> float:
    """The share of the mover's hops that lose."""
    position, hops, losing = load_position(game), hops_of(game), 0
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        losing += _hop_score(rules, lookup, position, hop) < 0
        hop = next_hop(hops, hop)
    return losing / count_hops(hops)
