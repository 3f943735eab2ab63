"""The PettingZoo AEC environment, with two agents that play one hop per step."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from checkers_env.board import Board
from checkers_env.devices.locking import locked
from checkers_env.engine.records import Array
from checkers_env.engine.rng import new_rngs
from checkers_env.envs.contract import (
    NoSharedGames,
    checked_cap,
    observation_space,
)
from checkers_env.envs.registry import ENCODING_VERSION
from checkers_env.envs.single import SingleGame
from checkers_env.envs.starts import Plies, Starts, opening_of, requested_opening
from checkers_env.options import unknown_name
from checkers_env.playing.decision import Illegal, checked_illegal
from checkers_env.render.modes import (
    RENDER_FPS,
    RENDER_MODES,
    checked_mode,
    render_scene,
    warn_of_no_mode,
)
from checkers_env.variants import Variant, get_rules

AGENTS = ("player_0", "player_1")


class CheckersEnv(NoSharedGames, AECEnv):
    """A two-player PettingZoo environment with the turn-based (AEC) API.

    An action is one hop: a simple move, or one jump of a capture. During a multi-jump the same
    agent therefore acts several times in a row. "player_0" has the colour that moves first.

    Args:
        variant: A rule set's name, or a `Rules`.
        render_mode: None, "ansi", "rgb_array" or "human".
        illegal: With "raise", an illegal action raises `IllegalMoveError` and changes nothing. With
            "forfeit", it loses the game.
        starts: Start positions, as FENs or boards. Each game starts from a random one of them. The
            default is the initial position.
        random_plies: How many random moves are played before a game begins: a number, or an
            inclusive range `(fewest, most)`.
        max_steps: The number of actions after which a game is truncated.
        max_cycles: The same limit in PettingZoo's unit. One cycle is two actions.
        mask_in_info: If true, an observation is only the array of planes, and the action mask is in
            `info["action_mask"]`.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": f"checkers_v{ENCODING_VERSION}",
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        variant: Variant = "american",
        render_mode: str | None = None,
        illegal: Illegal = "raise",
        *,
        starts: Starts = None,
        random_plies: Plies = 0,
        max_steps: int | None = None,
        max_cycles: int | None = None,
        mask_in_info: bool = False,
    ) -> None:
        super().__init__()
        self.rules = rules = get_rules(variant)
        self.render_mode = checked_mode(render_mode)
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self._mask_in_info = mask_in_info
        self.observation_spaces: dict[str, spaces.Space[Any]] = {
            agent: observation_space(rules)["observation"]
            if mask_in_info
            else observation_space(rules)
            for agent in AGENTS
        }
        self.action_spaces: dict[str, spaces.Discrete] = {
            agent: spaces.Discrete(rules.num_actions) for agent in AGENTS
        }
        self.state_space = spaces.Box(0, 1, (rules.size, rules.size, 9), np.int8)
        self._illegal = checked_illegal(illegal)
        self._opening = opening_of(rules, starts, random_plies)
        self._max_steps = min(
            checked_cap("max_steps", max_steps), 2 * checked_cap("max_cycles", max_cycles)
        )
        self._rng = new_rngs(None, 1)
        self._game: SingleGame | None = None
        self._finished = False

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return the agent's observation space, which is the same for both agents."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        """Return the agent's discrete action space, which is the same for both agents."""
        return self.action_spaces[agent]

    @locked
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a new game.

        If `options["fen"]` is given, the game starts from that position, and `starts` and
        `random_plies` are ignored.
        """
        opening = requested_opening(self.rules, options) or self._opening
        if seed is not None:
            self._rng = new_rngs(seed, 1)
        self._game = SingleGame(self.rules, opening, self._rng)
        self._steps, self._finished = 0, False
        self.agents = list(AGENTS)
        self.agent_selection = AGENTS[self._game.player]
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in AGENTS}
        if self._mask_in_info:
            self._share_masks(self._game)
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Play one action for the current agent.

        Once the game has ended, call `step(None)` once for each agent, as PettingZoo requires.
        """
        with self._lock:  # faster than `@locked`, whose overhead matters here
            game = self._game or self._require_reset()
            if self._finished:
                self._require_agents()
                self._was_dead_step(action)
                return
            if not game.play(action):
                if self._illegal == "raise":
                    raise game.refusal(action, self.agent_selection)
                game.forfeit()
            self._steps += 1
            self.agent_selection = AGENTS[game.player]
            if game.over or self._steps >= self._max_steps:
                self._finish(game)
            if self._mask_in_info:
                self._share_masks(game)
            if self.render_mode == "human":
                self.render()

    def observe(self, agent: str) -> Any:
        """Return the observation from this agent's point of view.

        The action mask is all zeros unless it is this agent's turn.
        """
        with self._lock:
            game = self._game or self._require_reset()
            if agent not in AGENTS:
                raise ValueError(unknown_name("agent", str(agent), AGENTS))
            observation = game.observe(AGENTS.index(agent))
            if self._finished:
                observation["action_mask"][:] = 0
            return observation["observation"] if self._mask_in_info else observation

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        with self._lock:
            if not self.agents:
                self._require_agents()
            return super().last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        self._require_reset()
        return super().agent_iter(max_iter)

    @locked
    def state(self) -> Array:
        """Return player_0's planes, plus a ninth that is all ones when player_1 is to move."""
        game = self._require_reset()
        planes = game.observe(0)["observation"]
        return np.dstack([planes, np.full(planes.shape[:2], game.player, np.int8)])

    @locked
    def board(self) -> Board:
        """Return a copy of the game as a `Board`, with its move history.

        During a multi-jump, the board shows the position before that move began.
        """
        return self._require_reset().board()

    @locked
    def render(self) -> str | Array | None:
        """Return the position as text ("ansi") or as pixels ("rgb_array"), or print it."""
        if self.render_mode is None:
            warn_of_no_mode()
            return None
        checked_mode(self.render_mode)  # the caller may have changed it
        scene = self._require_reset().scene()
        return render_scene(scene, self.render_mode, self.metadata["render_fps"])

    def close(self) -> None:
        """Do nothing, since the environment holds no resources."""

    def _share_masks(self, game: SingleGame) -> None:
        for player, agent in enumerate(AGENTS):
            mask = game.observe(player)["action_mask"]
            self.infos[agent] = {"action_mask": np.zeros_like(mask) if self._finished else mask}

    def _finish(self, game: SingleGame) -> None:
        self._finished = True
        flags = self.terminations if game.over else self.truncations
        for player, agent in enumerate(AGENTS):
            flags[agent] = True
            self.rewards[agent] = self._cumulative_rewards[agent] = game.reward(player)

    def _require_reset(self) -> SingleGame:
        if self._game is None:
            raise RuntimeError("call reset() first")
        return self._game

    def _require_agents(self) -> None:
        self._require_reset()
        if not self.agents:
            raise RuntimeError("the game is over and both agents have left: call reset()")
