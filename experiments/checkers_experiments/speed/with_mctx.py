"""Self-play as it is done in JAX: Ludax's English draughts under mctx's Gumbel search."""

from itertools import pairwise
from typing import Any

import jax
import mctx
from jax import numpy as jnp
from ludax.config import ACTION_DTYPE

from checkers_experiments.speed.with_ludax import LudaxGames, find_device


class SelfPlay(LudaxGames):
    """A call searches every game and plays one move in each, as one compiled function.

    The network is an MLP of the given width, with the depth that comes nearest to `weights`.
    """

    def __init__(
        self, games: int, width: int, weights: int, simulations: int, candidates: int
    ) -> None:
        super().__init__(games, find_device("cpu"))
        self._games, self._simulations, self._candidates = games, simulations, candidates
        inputs = self._env.observe(self._start, self._start.current_player).size
        outputs = self._start.legal_action_mask.size + 1  # the last is the value
        depth = 1 + round((weights - width * (inputs + outputs)) / width**2)
        draw = jax.nn.initializers.he_normal()
        shapes = pairwise([inputs, *[width] * depth, outputs])
        self.layers = [draw(jax.random.fold_in(self._key, n), s) for n, s in enumerate(shapes)]
        self._move = jax.jit(self._search_and_play, donate_argnums=1)

    def __call__(self) -> dict[str, int]:
        results = jax.block_until_ready(self._move(self.layers, self.state, self._key))
        self.state, self._key, self.policy = results
        return {"evaluations": self._games * (self._simulations + 1)}

    def _search_and_play(self, layers: list[Any], state: Any, key: Any) -> tuple[Any, ...]:
        key, noise = jax.random.split(key)
        search = mctx.gumbel_muzero_policy(
            layers,
            noise,
            mctx.RootFnOutput(embedding=state, **self._evaluate(layers, state)),
            self._expand,
            self._simulations,
            invalid_actions=~state.legal_action_mask,
            max_num_considered_actions=self._candidates,
        )
        state = jax.vmap(self._restart_if_ended)(self._play(state, search.action))
        return state, key, search.action_weights

    def _expand(self, layers: list[Any], _key: Any, actions: Any, parents: Any) -> tuple[Any, Any]:
        leaves, movers = self._play(parents, actions), parents.current_player
        sign = jnp.where(leaves.current_player == movers, 1.0, -1.0)  # a multi-jump keeps the turn
        rewards = jnp.take_along_axis(leaves.rewards, movers[:, None], axis=1)[:, 0]
        step = {"reward": rewards.astype(jnp.float32), "discount": sign * ~leaves.terminated}
        return mctx.RecurrentFnOutput(**step, **self._evaluate(layers, leaves)), leaves

    def _play(self, state: Any, actions: Any) -> Any:
        return jax.vmap(self._env.step)(state, actions.astype(ACTION_DTYPE))

    def _evaluate(self, layers: list[Any], state: Any) -> dict[str, Any]:
        hidden = self._observe(state).reshape(self._games, -1).astype(jnp.float32)
        for layer in layers[:-1]:
            hidden = jax.nn.relu(hidden @ layer)
        output = hidden @ layers[-1]
        logits = jnp.where(state.legal_action_mask, output[:, :-1], jnp.finfo(output.dtype).min)
        return {"prior_logits": logits, "value": jnp.tanh(output[:, -1])}
