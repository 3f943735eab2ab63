"""The PettingZoo parallel environment, for libraries and wrappers that require that API."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from checkers_env.board import Board
from checkers_env.engine.records import Array
from checkers_env.envs.aec import AGENTS, CheckersEnv
from checkers_env.envs.contract import NoSharedGames, checked_cap

ByAgent = dict[str, Any]

_WAIT = 0  # the one action in the mask of an agent whose turn it is not


class ParallelCheckersEnv(NoSharedGames, ParallelEnv):
    """A two-player PettingZoo environment with the parallel API.

    Both agents get an observation at every step, but only the action of the agent to move is
    played. The waiting agent has `info["is_turn"]` set to False, and its action is ignored and may
    be left out. Its mask allows only action 0, because libraries sample an action for every agent.

    The arguments are those of `CheckersEnv`, except that one cycle of `max_cycles` is one step.
    """

    metadata = CheckersEnv.metadata | {"is_parallelizable": True}

    def __init__(
        self,
        *arguments: Any,
        max_steps: int | None = None,
        max_cycles: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        cap = min(checked_cap("max_steps", max_steps), checked_cap("max_cycles", max_cycles))
        self._env = env = CheckersEnv(*arguments, max_steps=cap, **options)
        self.rules, self.state_space = env.rules, env.state_space
        self.observation_spaces, self.action_spaces = env.observation_spaces, env.action_spaces
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []

    @property
    def render_mode(self) -> str | None:
        return self._env.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._env.render_mode = mode

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a new game, as `CheckersEnv.reset` does. Return the observations and infos."""
        with self._lock:
            self._env.reset(seed, options)
            self.agents = list(AGENTS)
            return self._views()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """Play the action of the agent to move, from a dict of actions by agent.

        Returns:
            The observations, rewards, terminations, truncations and infos, each as a dict by agent.
        """
        with self._lock:
            env = self._env
            if not self.agents:
                raise RuntimeError("there is no game under way: call reset()")
            if not isinstance(actions, Mapping) or env.agent_selection not in actions:
                raise ValueError(f"step takes a dict with an action for {env.agent_selection}")
            env.step(actions[env.agent_selection])
            if any(env.terminations.values()) or any(env.truncations.values()):
                self.agents = []
            results = dict(env.rewards), dict(env.terminations), dict(env.truncations)
            observations, infos = self._views()
            return observations, *results, infos

    def state(self) -> Array:
        """Return the global state, as `CheckersEnv.state` does."""
        return self._env.state()

    def board(self) -> Board:
        """Return a copy of the game as a `Board`, as `CheckersEnv.board` does."""
        return self._env.board()

    def render(self) -> str | Array | None:
        return self._env.render()

    def _views(self) -> tuple[ByAgent, ByAgent]:
        """The observations and the infos."""
        mover = self._env.agent_selection if self.agents else None
        observations = {agent: self._env.observe(agent) for agent in AGENTS}
        infos: ByAgent = {
            agent: self._env.infos[agent] | {"is_turn": agent == mover} for agent in AGENTS
        }
        for agent in self.agents:
            if agent != mover:
                holder = infos[agent] if "action_mask" in infos[agent] else observations[agent]
                holder["action_mask"][_WAIT] = 1
        return observations, infos
