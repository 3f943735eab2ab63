"""The vectorised Gymnasium environment, which steps all its games in one batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from checkers_env.devices.cpu import Cpu
from checkers_env.devices.locking import locked
from checkers_env.engine.records import Array
from checkers_env.engine.rng import new_rngs
from checkers_env.envs.batch import MAX_GAMES, MAX_SEED
from checkers_env.envs.contract import Observation, checked_cap, observation_space
from checkers_env.envs.opponents import (
    NO_TURN_FOR_LEARNER,
    OPENING_ATTEMPTS,
    AgainstOpponents,
    Opponents,
    Seat,
    draw_seats,
)
from checkers_env.envs.starts import Opening, Plies, Starts, requested_opening
from checkers_env.envs.versus_games import VersusGames
from checkers_env.options import whole_number
from checkers_env.playing.decision import Illegal
from checkers_env.render.modes import RENDER_FPS, checked_mode, render_scene, warn_of_no_mode
from checkers_env.render.scene import Scene
from checkers_env.variants import Variant

_RENDER_MODES = ("ansi", "rgb_array")
_SHARED_ATTRIBUTES = ("rules", "render_mode", "metadata", "spec")

Seeds = int | Sequence[int | None] | Array | None


class VersusVectorEnv(AgainstOpponents, VectorEnv):
    """A vectorised `VersusEnv`. It takes the same arguments, and also these.

    Args:
        num_envs: The number of games that run in parallel.
        max_episode_steps: The number of learner actions after which a game is truncated.
        autoreset_mode: When a finished game is replaced, as Gymnasium defines it.
        threads: The number of CPU threads, by default one per core. It does not affect results.
    """

    def __init__(
        self,
        num_envs: int = 1,
        variant: Variant = "american",
        *,
        opponent: Opponents = None,
        seat: Seat = "random",
        illegal: Illegal = "forfeit",
        starts: Starts = None,
        random_plies: Plies = 0,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        super().__init__(variant, opponent, seat, illegal, starts, random_plies)
        self.render_mode = checked_mode(render_mode, _RENDER_MODES)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {
            "render_modes": list(_RENDER_MODES),
            "render_fps": RENDER_FPS,
            "autoreset_mode": self.autoreset_mode,
        }
        self.single_observation_space = observation_space(self.rules)
        self.single_action_space = spaces.Discrete(self.rules.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        uncapped = max_episode_steps == -1  # as for gymnasium.make
        max_steps = checked_cap("max_episode_steps", None if uncapped else max_episode_steps)
        self._games = VersusGames(self.rules, self.num_envs, max_steps, Cpu(threads))
        self._everywhere = np.ones(self.num_envs, bool)
        self._ready = False  # also False while opponents play, in case they raise
        self._own_rngs: dict[int, np.random.Generator] = {}  # of games with a seed from a list
        self._attributes: dict[str, tuple[Any, ...]] = {}  # the caller's, from `set_attr`

    @locked
    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Reset all games, or only those selected by `options["reset_mask"]`.

        If `options["fen"]` is given, they start from that position.
        """
        requested, chosen = requested_opening(self.rules, options), np.ones(self.num_envs, bool)
        if options and "reset_mask" in options:
            self._require_reset()
            chosen = np.array(options["reset_mask"])
            if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
                raise ValueError(f"reset_mask must be {self.num_envs} booleans, one per game")
        self._seed(seed, chosen)
        self._ready = False
        self._begin(chosen.nonzero()[0], requested)
        self._ready = True
        return self._games.show()[0], self._info(chosen)

    @locked
    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        """Play one action in each game. A game that ended on the previous step ignores it."""
        games = self._require_reset()
        ended = games.ended()
        if len(ended) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise RuntimeError(f"game {ended[0]} has ended: reset it through reset_mask")
        actions = games.cpu.integers(actions)
        if actions.shape != (self.num_envs,):
            raise ValueError(
                f"expected {self.num_envs} actions, one per game, got shape {actions.shape}"
            )
        if games.check(actions, self._illegal == "forfeit"):
            self._warn_of_forfeit()
        self._ready = False
        games.play()
        self._begin(ended)
        observations, rewards, terminated, truncated = games.show()
        ended, final = games.ended(), {}
        games.end_games(ended)
        if len(ended) and self.autoreset_mode == AutoresetMode.SAME_STEP:
            final = self._final_info(observations, terminated | truncated)
            self._begin(ended)
            for key, first in zip(observations, games.select(ended).observe(), strict=True):
                observations[key][ended] = first
        self._ready = True
        return observations, rewards, terminated, truncated, self._info(self._everywhere) | final

    @locked
    def close_extras(self, **_options: Any) -> None:
        self._games.end_games()

    @locked
    def action_masks(self) -> Array:
        """Return the learner's action masks as booleans, with one row per game."""
        return self._require_reset().show()[0]["action_mask"].view(bool)

    @locked
    def render(self) -> Any:
        if self.render_mode is None:
            warn_of_no_mode()
            return None
        games = self._require_reset()
        return tuple(
            render_scene(Scene.of_game(self.rules, record), self.render_mode)
            if record["jumper"]
            else render_scene(games.board(game).scene(), self.render_mode)
            for game, record in enumerate(games.records)
        )

    @locked
    def call(self, name: str, *arguments: Any, **options: Any) -> tuple[Any, ...]:
        """Return a tuple with what each game's `VersusEnv` would give for this name."""
        games = range(self.num_envs)
        if name in self._attributes:
            values = self._attributes[name]
            return tuple(v(*arguments, **options) if callable(v) else v for v in values)
        if name in ("action_masks", "render", "set_opponent"):
            results = getattr(self, name)(*arguments, **options)
            return (None,) * self.num_envs if results is None else tuple(results)
        if name == "board":
            return tuple(map(self._require_reset().board_before_turn, games))
        if name == "np_random":
            return tuple(self._own_rngs.get(game, self.np_random) for game in games)
        if name == "np_random_seed":
            seeds: list[Any] = [rng.bit_generator.seed_seq for rng in self.call("np_random")]
            return tuple(seed.entropy for seed in seeds)
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * self.num_envs
        if name in _SHARED_ATTRIBUTES:
            return (getattr(self, name),) * self.num_envs
        raise AttributeError(f"the games of this vector environment have no {name!r} of their own")

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    @locked
    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each game, from a list or tuple of values or to a single value."""
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} values, one per game, got {len(values)}")
        if name == "render_mode" and len(set(values)) == 1:
            self.render_mode = checked_mode(values[0], _RENDER_MODES)
        elif name == "board" or hasattr(self, name):
            raise AttributeError(
                f"{name!r} belongs to the environment, and cannot be set for each game"
            )
        else:
            self._attributes[name] = values

    def _seed(self, seed: Seeds, chosen: Array) -> None:
        """Reseed the chosen games, each from its own generator or else from the shared one."""
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise ValueError(f"expected {self.num_envs} seeds, one per game, got {len(seed)}")
            seeds = {
                game: whole_number("seed", own, 0, MAX_SEED)
                for game, own in enumerate(seed)
                if chosen[game] and own is not None
            }
            self._own_rngs |= {game: np.random.default_rng(own) for game, own in seeds.items()}
            if seeds:
                self._reseed_opponents(np.random.default_rng(list(seeds.values())))
        elif seed is not None:
            super().reset(seed=seed)
            self._reseed_opponents(self.np_random)
            self._own_rngs = {game: rng for game, rng in self._own_rngs.items() if not chosen[game]}
        self._games.rngs[chosen] = new_rngs(self.np_random, self.num_envs)[chosen]
        for game, rng in self._own_rngs.items():
            if chosen[game]:
                self._games.rngs[game] = new_rngs(rng, 1)[0]

    def _begin(self, rows: Array, requested: Opening | None = None) -> None:
        """Start these games, and play each up to the learner's first move."""
        attempts = 0
        while count := len(rows):
            if (attempts := attempts + 1) > OPENING_ATTEMPTS:
                raise ValueError(NO_TURN_FOR_LEARNER)
            pool, rng = self._adapt(self._pool), self.np_random
            seats = draw_seats(self._seat_choice, requested, rng, count)
            drawn = rng.integers(len(pool), size=count) if pool[1:] else np.zeros(count, np.int64)
            for index, game in enumerate(rows.tolist() if self._own_rngs else ()):
                if own := self._own_rngs.get(game):
                    seats[index] = draw_seats(self._seat_choice, requested, own, 1)[0]
                    drawn[index] = own.integers(len(pool))
            self._games.begin(rows, requested or self._opening, seats, pool, drawn)
            rows = rows[self._games.over(rows)]

    def _info(self, present: Array) -> dict[str, Any]:
        """In Gymnasium's layout, where `_key` tells which games have a `key`."""
        episodes = self._games.episodes
        return {
            "seat": episodes["seat"].copy(),
            "_seat": present.copy(),
            "opponent": episodes["drawn"].copy(),
            "_opponent": present.copy(),
        }

    def _final_info(self, observations: Observation, ended: Array) -> dict[str, Any]:
        last = zip(*(column[ended] for column in observations.values()), strict=True)
        final = np.full(self.num_envs, None, object)
        final[ended] = [{"observation": planes, "action_mask": mask} for planes, mask in last]
        return {
            "final_obs": final,
            "_final_obs": ended,
            "final_info": self._info(ended),
            "_final_info": ended.copy(),
        }

    def _require_reset(self) -> VersusGames:
        if not self._ready:
            raise RuntimeError("call reset() first")
        return self._games
