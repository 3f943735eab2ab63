"""Random numbers for agents, tied to positions and not to places in a batch."""

from functools import cached_property

import numpy as np

from checkers_env import Games
from checkers_env.engine.compiling import kernel
from checkers_env.engine.position import load_position, position_key
from checkers_env.engine.records import Array
from checkers_env.engine.rng import mix, new_rngs

COUNTED_POSITIONS = 2**16  # then the counts are cleared, and a new salt keeps rngs from recurring
_SLOTS = 2 * COUNTED_POSITIONS
_SALT, _FILLED = range(2)


class PositionRngs:
    """Derives an rng for each choice from the seed, the position and its number of visits.

    All choices are therefore independent, even in games that share a position. In a batch of
    different positions, no choice depends on the order of the games.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed

    @cached_property
    def _visit_counts(self) -> tuple[Array, Array, Array]:
        state = np.append(new_rngs(self._seed, 1), 0)
        return state, np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, np.int64)

    def for_games(self, games: Games) -> Array:
        rngs = np.empty(len(games), np.int64)
        _derive_rngs(games.records, *self._visit_counts, rngs)
        return rngs

    def fractions(self, games: Games) -> Array:
        """A number strictly between 0 and 1 for each game."""
        return ((self.for_games(games).view(np.uint64) >> np.uint64(12)) + 0.5) / 2.0**52


@kernel
def _derive_rngs(games: Array, state: Array, keys: Array, visits: Array, rngs: Array) -> None:
    for index in range(len(games)):
        if state[_FILLED] >= COUNTED_POSITIONS:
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
