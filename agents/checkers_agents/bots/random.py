"""The bot that moves at random."""

import numpy as np

from checkers_agents.bots.base import StochasticBot
from checkers_env import Games
from checkers_env.engine.compiling import inlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import hops_of
from checkers_env.engine.hops import NO_HOP, count_hops, next_hop
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.stepping import sample_action


class Random(StochasticBot):
    """A bot that chooses uniformly among the legal actions, using `seed`."""

    name, version = "random", 1
    samples = True  # from `policy`

    def choose_actions(self, games: Games) -> Array:
        rngs, actions = self._rngs(games), np.empty(len(games), np.int64)
        self._cpu.run(sample_action, len(games), games.rules, games.records, rngs, actions)
        return actions

    def policy(self, games: Games) -> Array:
        """Return the probability of each action, as float32 of shape (games, actions)."""
        policy = np.zeros((len(games), games.rules.num_actions), np.float32)
        self._cpu.run(_spread_evenly, len(games), games.rules, games.records, policy)
        return policy


@inlined
def _spread_evenly(index: int, rules: RuleMasks, games: Array, policy: Array) -> None:
    position, hops = load_position(games[index]), hops_of(games[index])
    hop, choices = next_hop(hops, NO_HOP), count_hops(hops)
    while hop != NO_HOP:
        policy[index, action_of(rules, position, hop)] = 1 / choices
        hop = next_hop(hops, hop)
