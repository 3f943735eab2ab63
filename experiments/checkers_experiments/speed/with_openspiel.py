"""OpenSpiel's checkers, driven as fast as Python can.

Observations come through `make_observation` and masks from `legal_actions`, since
`observation_tensor` and `legal_actions_mask` build long Python lists. `is_terminal` would generate
the moves again, so an empty list of actions stands in for it.
"""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.algorithms import mcts
from open_spiel.python.observation import make_observation
from pettingzoo import AECEnv

from checkers_env.engine.records import Array
from checkers_env.envs.aec import AGENTS
from checkers_experiments.speed.plan import Work

_GAME = pyspiel.load_game("checkers")
_ACTIONS = _GAME.num_distinct_actions()


def _mask(legal: list[int]) -> bytearray:
    mask = bytearray(_ACTIONS)
    for action in legal:
        mask[action] = 1
    return mask


def step_games() -> Work:
    """One whole random game a call, with the mover, observation and mask at each step."""
    uniform, observe = Random(0).random, make_observation(_GAME).set_from

    def work() -> dict[str, int]:
        state = _GAME.new_initial_state()
        while legal := state.legal_actions():
            observe(state, state.current_player())
            _mask(legal)
            state.apply_action(legal[int(uniform() * len(legal))])
        return {"steps": state.move_number()}

    return work


class ThinAec(AECEnv):
    """The least that PettingZoo's loop needs: no checks, no spaces and no rendering."""

    def __init__(self) -> None:
        self.possible_agents = list(AGENTS)
        self._observer = make_observation(_GAME)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.game = _GAME.new_initial_state()
        self._legal = self.game.legal_actions()
        self.agents, self.agent_selection = list(AGENTS), AGENTS[0]
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in AGENTS}

    def step(self, action: int | None) -> None:
        if not self._legal:
            self._was_dead_step(action)
            return
        self.game.apply_action(action)
        self._legal = self.game.legal_actions()
        if self._legal:
            self.agent_selection = AGENTS[self.game.current_player()]
            return
        for agent, reward in zip(AGENTS, self.game.returns(), strict=True):
            self.terminations[agent] = True
            self.rewards[agent] = self._cumulative_rewards[agent] = reward

    def observe(self, agent: str) -> dict[str, Array]:
        self._observer.set_from(self.game, AGENTS.index(agent))
        return {
            "observation": self._observer.tensor.copy(),
            "action_mask": np.frombuffer(_mask(self._legal), np.int8),
        }


class _Evaluator(mcts.Evaluator):
    """One of our American networks on OpenSpiel's states, with one call for value and prior.

    Its five planes, taken at the dark squares, are as many inputs as ours. Its eight actions a cell
    fold onto our four a square.
    """

    def __init__(self, network: Callable[..., Any], feature_count: int) -> None:
        import torch

        self._network, self._observer = network, make_observation(_GAME)
        self._dark = np.flatnonzero(np.indices((5, 8, 8))[1:].sum(axis=0) % 2)
        self._features = torch.zeros(1, feature_count)
        self._planes = self._features.numpy()[0, : len(self._dark)]
        self._slots = np.array([action // 16 * 4 + action % 8 // 2 for action in range(_ACTIONS)])
        self.logits: dict[bytes, Array] = {}
        self.evaluations = 0

    def _observe(self, state: Any, player: int) -> bytes:
        self._observer.set_from(state, player)
        self._observer.tensor.take(self._dark, out=self._planes)
        return self._planes.tobytes()

    def evaluate(self, state: Any) -> tuple[float, float]:
        player = state.current_player()
        position = self._observe(state, player)
        logits, value_logits, _ = self._network(self._features)
        values = value_logits.tanh()
        self.logits[position] = logits.numpy()[0]
        self.evaluations += 1
        value = -values.item() if player else values.item()
        return value, -value

    def prior(self, state: Any) -> list[tuple[int, float]]:
        """The search asks for it only once it has evaluated the state."""
        legal = state.legal_actions()
        logits = self.logits[self._observe(state, state.current_player())][self._slots[legal]]
        weights = np.exp(logits - logits.max())
        return list(zip(legal, (weights / weights.sum()).tolist(), strict=True))


def play_by_mcts(network: Any, simulations: int) -> Work:
    """One decision a call. Like ours, it plays forced moves with no search."""
    import torch

    evaluator = _Evaluator(network.heads, network.stem.in_features)
    bot = mcts.MCTSBot(
        _GAME,
        uct_c=1.25,
        max_simulations=simulations + 1,  # it counts the root's evaluation as one
        evaluator=evaluator,
        solve=False,
        random_state=np.random.RandomState(0),
        child_selection_fn=mcts.SearchNode.puct_value,
    )
    state = _GAME.new_initial_state()

    def work() -> dict[str, int]:
        nonlocal state
        while len(legal := state.legal_actions()) < 2:
            state = state.child(legal[0]) if legal else _GAME.new_initial_state()
        evaluator.logits.clear()
        evaluator.evaluations = 0
        with torch.inference_mode():
            state.apply_action(bot.mcts_search(state).best_child().action)
        return {"evaluations": evaluator.evaluations}

    return work
