"""Ludax's English draughts, with a whole step for all games compiled as one JAX function."""

import os
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes most of the GPU

import jax
from jax import numpy as jnp
from ludax import LudaxEnvironment
from ludax.config import ACTION_DTYPE
from ludax.games import english_draughts

CPU_GAMES = 256  # larger batches leave the cache, and are slower


def find_device(name: str) -> Any:
    """JAX's device for "cpu" or "cuda:N", or None."""
    platform, _, number = name.partition(":")
    try:
        return jax.devices(platform)[int(number or 0)]
    except (RuntimeError, IndexError):
        return None


class LudaxGames:
    """A batch of games at the start.

    Under `vmap` every game takes every branch, so openings cost what any other positions do.
    """

    def __init__(self, games: int, device: Any) -> None:
        with jax.default_device(device):
            self._env = LudaxEnvironment(game_str=english_draughts)
            self._key = jax.device_put(jax.random.key(0), device)
            self._start = jax.jit(self._env.init)(self._key)
            self.state = jax.jit(jax.vmap(lambda _: self._start))(jnp.arange(games))
        self.state = jax.device_put(self.state, device)

    def _observe(self, state: Any) -> Any:
        return jax.vmap(self._env.observe)(state, state.current_player)

    def _restart_if_ended(self, state: Any) -> Any:
        ended = state.terminated | state.truncated
        return jax.tree.map(lambda new, old: jnp.where(ended, new, old), self._start, state)


class RandomPlay(LudaxGames):
    """A call chooses random actions, steps, replaces the games that ended, and observes."""

    def __init__(self, games: int, device: Any) -> None:
        super().__init__(games, device)
        self._games, self._step = games, jax.jit(self._advance, donate_argnums=0)

    def __call__(self) -> dict[str, int]:
        results = jax.block_until_ready(self._step(self.state, self._key))
        self.state, self._key, self.observation, self.rewards = results
        return {"steps": self._games}

    def _advance(self, state: Any, key: Any) -> tuple[Any, ...]:
        key, draw = jax.random.split(key)
        state = jax.vmap(self._env.step)(state, _random_actions(state.legal_action_mask, draw))
        rewards, state = state.rewards, jax.vmap(self._restart_if_ended)(state)
        return state, key, self._observe(state), rewards


def _random_actions(masks: Any, key: Any) -> Any:
    """Uniform in each game, from far fewer random numbers than `categorical` would draw."""
    games, actions = masks.shape
    noise = jax.random.bits(key, (games + actions,))
    ranks = noise[:games, None] ^ noise[None, games:] | 1
    return jnp.where(masks, ranks, 0).argmax(axis=1).astype(ACTION_DTYPE)
