"""The bot that blunders at a set rate, for the levels between `random` and `alphabeta`."""

from typing import Any

import numpy as np

from checkers_agents.bots.alphabeta import MAX_DEPTH, AlphaBeta
from checkers_agents.bots.base import Bot, forwards_options
from checkers_agents.bots.random import Random
from checkers_agents.bots.rng import PositionRngs
from checkers_agents.runtime.checks import checked_number
from checkers_env import Games
from checkers_env.engine.records import Array
from checkers_env.options import Option
from checkers_env.playing.decision import one_hot


class Noisy(Random):
    """An epsilon-greedy bot, for difficulty levels between `Random` and `AlphaBeta`.

    Args:
        epsilon: The probability that an action is chosen uniformly at random.
        depth: The depth of the alpha-beta search that chooses the other actions.
    """

    name, version = "noisy", 1

    @forwards_options(Bot)
    def __init__(self, epsilon: float = 0.5, *, depth: int = 1, **options: Any) -> None:
        super().__init__(**options)
        self.epsilon = checked_number("noisy: epsilon", epsilon, 1)
        self.depth = self._whole("depth", depth, 1, MAX_DEPTH)
        self._search = AlphaBeta(self.depth, threads=self._cpu.threads)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        # Independent of the rngs that pick random hops.
        self._coins = PositionRngs(self.seed ^ 2**63)

    def _budget(self) -> dict[str, Option]:
        return {"epsilon": self.epsilon, "depth": self.depth}

    def choose_actions(self, games: Games) -> Array:
        actions = super().choose_actions(games)
        searched = np.flatnonzero(self._coins.fractions(games) >= self.epsilon)
        if len(searched):
            actions[searched] = self._search.choose_actions(games.select(searched))
        return actions

    def policy(self, games: Games) -> Array:
        """Return the probability of each action, as an array of shape (games, actions)."""
        best = one_hot(games.rules, self._search.choose_actions(games))
        return self.epsilon * super().policy(games) + (1 - self.epsilon) * best
