"""Chance for bots, tied to positions and not to places in a batch.

The n-th time that a bot is asked about a position, it uses that position's n-th stream. So games
from one start still part ways, yet no game is affected by the games in other positions.
"""

import numpy as np

from checkers_agents.bots.base import Bot, require_moves
from checkers_env import Games
from checkers_env.engine.compiling import kernel
from checkers_env.engine.position import load_position, position_key
from checkers_env.engine.records import Array
from checkers_env.engine.rng import mix, new_rngs

REMEMBERED = 2**16  # positions; then all are forgotten and new streams take over

_SLOTS = 2 * REMEMBERED
_SALT, _FILLED = range(2)


class ChanceBot(Bot):
    """A bot that draws random numbers."""

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._memory: tuple[Array, Array, Array] | None = None

    def _rngs(self, games: Games) -> Array:
        """A fresh random stream for each game."""
        require_moves(games)
        if self._memory is None:
            state = np.append(new_rngs(self.seed, 1), 0)
            self._memory = state, np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, np.int64)
        rngs = np.empty(len(games), np.int64)
        _deal_streams(games.records, *self._memory, rngs)
        return rngs


@kernel
def _deal_streams(games: Array, state: Array, keys: Array, visits: Array, rngs: Array) -> None:
    for index in range(len(games)):
        if state[_FILLED] >= REMEMBERED:
            state[_SALT], state[_FILLED] = mix(state[_SALT] ^ 1), 0
            for slot in range(_SLOTS):
                visits[slot] = 0
        game = games[index]
        key = position_key(load_position(game)) ^ game.jumper
        slot = key & (_SLOTS - 1)
        while visits[slot] and keys[slot] != key:
            slot = (slot + 1) & (_SLOTS - 1)
        state[_FILLED] += visits[slot] == 0
        keys[slot] = key
        visits[slot] += 1
        rngs[index] = mix(mix(key ^ state[_SALT]) ^ visits[slot])
