"""The best move in a position that the tables cover."""

from typing import cast

import numpy as np

from checkers_agents.tablebases.probing import WIN, Lookup, best_turn, one_ply_earlier, stored_score
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import GAME, NO_MOVES, Game, hops_of, play
from checkers_env.engine.hops import NO_HOP, count_hops, next_hop
from checkers_env.engine.moves import after_hop
from checkers_env.engine.position import Position, hand_over, load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.games import Games


def covered(lookup: Lookup, games: Games) -> Array:
    """Which games have few enough pieces."""
    occupied = (games.records["own"] | games.records["foe"]).view(np.uint64)
    return np.bitwise_count(occupied) <= cast(np.void, lookup.layout)["pieces"]


def best_actions(lookup: Lookup, games: Games, cpu: Cpu) -> Array:
    """The quickest win, the slowest loss, or the draw that leaves the most ways to go wrong.

    Each game must be covered and have a move. The exam's opponent plays so too: a change here
    needs a new version of both the exam and the `perfect` bot.
    """
    actions, trials = np.empty(len(games), np.int64), np.empty(len(games), GAME)
    cpu.run(_choose, len(games), games.rules, lookup, games.records, trials, actions, grain=256)
    return actions


@inlined
def _choose(
    index: int, rules: RuleMasks, lookup: Lookup, games: Array, trials: Array, actions: Array
) -> None:
    game, trial = games[index], trials[index]
    position, hops = load_position(game), hops_of(game)
    chosen, best = NO_HOP, (-WIN - 1, 0, 0, 0.0)
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        trials[index] = game
        play(rules, trial, hop)
        score = _hop_score(rules, lookup, position, hop)
        drawn_by_rule = trial.verdict > NO_MOVES
        traps = _losing_share(rules, lookup, trial) if score == 0 and not trial.jumper else 0.0
        merit = (0 if drawn_by_rule else score, score, 0 - trial.repeats, traps)
        if merit > best:
            chosen, best = hop, merit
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
