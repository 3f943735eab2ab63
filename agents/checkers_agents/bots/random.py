"""The bot that moves at random."""

import numpy as np

from checkers_agents.bots.base import StochasticBot
from checkers_env import Games
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.records import Array
from checkers_env.engine.stepping import sample_action
from checkers_env.games import legal_counts, observe_on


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
        # The bot's own device would keep the buffers.
        masks = observe_on(Cpu(1), games.rules, games.records)[1]
        return masks * (1 / legal_counts(masks)[:, None]).astype(np.float32)
