"""The bot that maximises immediate material gain."""

import numpy as np

from checkers_agents.bots.base import StochasticBot
from checkers_env import Games
from checkers_env.engine.bits import count, scratch
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import hops_of
from checkers_env.engine.hops import NO_HOP, next_hop
from checkers_env.engine.moves import after_hop, begin_routes, next_route
from checkers_env.engine.position import Position, load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rng import random_below
from checkers_env.engine.rule_masks import RuleMasks

_LEAST = -1000


class Greedy(StochasticBot):
    """A bot that plays the move with the greatest immediate material gain.

    It does not consider the opponent's reply. It breaks ties at random, using `seed`.
    """

    name, version = "greedy", 1

    def choose_actions(self, games: Games) -> Array:
        rngs, actions = self._rngs(games), np.empty(len(games), np.int64)
        self._cpu.run(_choose, len(games), games.rules, games.records, rngs, actions, grain=2048)
        return actions


@inlined
def _choose(index: int, rules: RuleMasks, games: Array, rngs: Array, actions: Array) -> None:
    position, hops = load_position(games[index]), hops_of(games[index])
    chosen, best, ties = NO_HOP, _LEAST, 0
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        lead = _best_lead(rules, after_hop(rules, position, hop))
        if lead > best:
            best, ties = lead, 0
        if lead == best:
            ties += 1
            chosen = hop if random_below(rngs, index, ties) == 0 else chosen
        hop = next_hop(hops, hop)
    actions[index] = action_of(rules, position, chosen)


@outlined
def _best_lead(rules: RuleMasks, position: Position) -> int:
    """The mover's greatest lead at the end of the turn that has reached `position`."""
    if not position.jumper:
        return _lead(rules, position)
    stack, depth, best = scratch(), 0, _LEAST
    begin_routes(rules, stack, position)
    while True:
        depth, after = next_route(rules, stack, depth)
        if depth < 0:
            return best
        best = max(best, _lead(rules, after))


@inlined
def _lead(rules: RuleMasks, position: Position) -> int:
    """A man counts 2 and a king 3. In giveaway, the side with less leads."""
    own, foe, kings = position.own, position.foe, position.kings
    material = 2 * (count(own) - count(foe)) + count(own & kings) - count(foe & kings)
    return -rules.no_move_result * material
