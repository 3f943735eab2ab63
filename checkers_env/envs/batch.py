"""Thousands of games a call."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from checkers_env.board import Board
from checkers_env.devices.base import Buffer, Device
from checkers_env.devices.eager import eager
from checkers_env.devices.locking import locked
from checkers_env.devices.select import open_device
from checkers_env.engine.game import GAME, VIEW
from checkers_env.engine.records import Array
from checkers_env.engine.rng import new_rngs
from checkers_env.engine.stepping import (
    StepBuffers,
    decode_actions_of_lanes,
    draw_view,
    restart,
    sample_action,
    sample_actions_of_lanes,
    step_and_observe,
    step_and_observe_lanes,
)
from checkers_env.envs.contract import NoSharedGames, checked_cap
from checkers_env.envs.kernels import restart_chosen
from checkers_env.envs.migration import VERSION_1_BYTES, games_of_version_1
from checkers_env.envs.saved_games import are_sound
from checkers_env.envs.starts import Plies, Starts, open_board, opening_of
from checkers_env.games import Games, hops_on, new_ids, observe_on
from checkers_env.limits import MAX_GAMES
from checkers_env.options import whole_number
from checkers_env.rules import Rules
from checkers_env.variants import Variant, get_rules, variant_name

MAX_SEED = 2**128 - 1
STATE_VERSION = 2  # version 1 did not say so
_FIXED = {"num_games", "variant", "rules", "seed", "device", "threads", "starts", "random_plies"}


@dataclass(frozen=True, eq=False)
class Step:
    """The result of one call, as NumPy arrays on the CPU and torch tensors on CUDA.

    Where a game has ended, `reward` and the two flags tell of that game, and the first three
    fields already show the next one. No later call writes to these arrays.
    """

    observation: Buffer  # (games, size, size, 8) int8, from the side of `to_play`
    action_mask: Buffer  # (games, actions) int8
    to_play: Buffer  # (games,) int8: 0 or 1
    reward: Buffer  # (games, 2) float32: one column a player
    terminated: Buffer  # (games,) bool: won, or drawn by rule
    truncated: Buffer  # (games,) bool: stopped by `max_steps`
    _look_back: Callable[[], tuple[Buffer, Buffer]] = field(repr=False)

    @property
    def final_observation(self) -> Buffer:
        """`observation` as it was before the games that ended were replaced."""
        return self._before_reset[0]

    @property
    def final_to_play(self) -> Buffer:
        """Whose side `final_observation` is seen from."""
        return self._before_reset[1]

    @cached_property
    def _before_reset(self) -> tuple[Buffer, Buffer]:
        return self._look_back()


class BatchEnv(NoSharedGames):
    """Many two-player games in step, each replaced by a new one as it ends.

    Args:
        num_games: How many games run side by side.
        variant: A rule set's name, or a `Rules`.
        seed: Decides the openings and `sample_actions`. Each game has its own rng.
        device: "cpu", "cuda" or "cuda:N".
        threads: CPU threads, by default one a core. Results do not depend on it.
        starts: FENs or boards, of which each game draws one. By default the usual start.
        random_plies: Random turns played before a game begins: a number, or (fewest, most).
        max_steps: Actions after which a game is truncated.
    """

    @eager
    def __init__(
        self,
        num_games: int,
        variant: Variant = "american",
        seed: int | None = None,
        device: str | Device = "cpu",
        *,
        threads: int | None = None,
        starts: Starts = None,
        random_plies: Plies = 0,
        max_steps: int | None = None,
    ) -> None:
        super().__init__()
        self.num_games = whole_number("num_games", num_games, 1, MAX_GAMES)
        self.rules = get_rules(variant)
        self.device = device if isinstance(device, Device) else open_device(device, threads)
        self.max_steps = checked_cap("max_steps", max_steps)
        opening = opening_of(self.rules, starts, random_plies)
        # For kernels that work on the games directly. These buffers are never replaced.
        self.opening = opening._replace(starts=self.device.upload(opening.starts))
        self.records = self.device.upload(np.zeros(self.num_games, GAME))
        self.rngs = self.device.upload(self._new_rngs(seed))
        self._started = False
        self._ids: Array | None = None  # until someone asks, stepping pays nothing for ids
        self._replaced = self.device.upload(np.zeros(self.num_games, bool))  # since ids were read

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and "_started" in vars(self):
            raise AttributeError(
                f"a BatchEnv's {name} cannot be set once it is made. To begin games from other "
                "positions, call restart(rows, boards)"
            )
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return self.num_games

    @locked
    def reset(self, seed: int | None = None) -> Step:
        """Start every game anew. Without a seed, the rngs go on from where they are."""
        if seed is not None:
            self.device.overwrite(self.rngs, self._new_rngs(seed))
        self._run(restart, self.rngs, *self.opening)
        self._started, self._ids = True, None
        return self.observe()

    @locked
    def restart(self, rows: Any, boards: Iterable[Board | str] | Games) -> Step:
        """Replace these games with new ones, and return `observe()`. If it raises, none changes.

        Args:
            rows: The games' indices, or a mask.
            boards: A board or a FEN for each, or `Games`. Draw counts and repetitions carry over,
                and `max_steps` counts afresh.
        """
        self._require_reset()
        chosen = self._checked_rows(rows)
        if isinstance(boards, Board | str):
            raise TypeError("boards must be a list, with a board or a FEN for each row")
        if not isinstance(boards, Games):
            boards = [open_board(self.rules, board) for board in boards]
        if len(boards) != len(chosen):
            raise ValueError(f"there are {len(chosen)} rows to restart, and {len(boards)} boards")
        if len(chosen):
            games = boards.copy() if isinstance(boards, Games) else Games.from_boards(boards)
            if games.rules != self.rules:
                raise ValueError(f"cannot start from games of {variant_name(games.rules)}")
            if over := np.flatnonzero(games.finished).tolist():
                raise ValueError(f"cannot start from {games.fen(over[0])}: the game is over")
            games.records["steps"] = 0
            records = self.device.download(self.records)
            records[chosen] = games.records
            self.device.overwrite(self.records, records)
            self._current_ids()[chosen] = new_ids(len(chosen))
        return self.observe()

    @locked
    def restart_ended(self, ended: Buffer) -> None:
        """For code that steps `records` itself: begin the next games where `ended` is set."""
        self._run(restart_chosen, ended, self.rngs, *self.opening)
        self._replaced |= ended

    @locked
    def observe(self) -> Step:
        """The games as they stand, with no rewards and no flags set."""
        self._require_reset()
        count, upload = self.num_games, self.device.upload
        views = self.device.download(self.records)[list(VIEW.names or ())].astype(VIEW)
        return Step(
            *observe_on(self.device, self.rules, self.records),
            to_play=upload(views["player"]),
            reward=upload(np.zeros((count, 2), np.float32)),
            terminated=upload(np.zeros(count, bool)),
            truncated=upload(np.zeros(count, bool)),
            _look_back=partial(_draw_views, self.device, self.rules, upload(views)),
        )

    @locked
    def step(self, actions: Any) -> Step:
        """Play one action in each game. If any is illegal, it raises and no game changes."""
        self._require_reset()
        count, rules, device = self.num_games, self.rules, self.device
        hops = hops_on(device, rules, self.records, actions, by_lanes=decode_actions_of_lanes)
        step = StepBuffers(
            hops,
            self.max_steps,
            restarts=(self.rngs, *self.opening),
            cells=device.empty((count, rules.size**2), np.int64),
            masks=device.empty((count, rules.num_actions), np.int8),
            to_play=device.empty(count, np.int8),
            rewards=device.empty((count, 2), np.float32),
            terminated=device.empty(count, bool),
            truncated=device.empty(count, bool),
            last_views=device.empty(count, VIEW),
        )
        self._run(step_and_observe, tuple(step), grain=4096, by_lanes=step_and_observe_lanes)
        if self._ids is not None:
            self._replaced |= step.terminated | step.truncated
        observation = device.planes(step.cells, (count, *rules.observation_shape))
        results = step.masks, step.to_play, step.rewards, step.terminated, step.truncated
        return Step(observation, *results, partial(_draw_views, device, rules, step.last_views))

    @locked
    def sample_actions(self) -> Buffer:
        """A uniformly random legal action for each game."""
        self._require_reset()
        actions = self.device.empty(self.num_games, np.int64)
        self._run(sample_action, self.rngs, actions, by_lanes=sample_actions_of_lanes)
        return actions

    @locked
    def games(self) -> Games:
        """A copy of the games in host memory, to look at or to hand to an agent."""
        self._require_reset()
        return Games(self.rules, self.device.download(self.records), self._current_ids()).copy()

    @property
    @locked
    def ids(self) -> Array:
        """Those of `games()`."""
        return self._current_ids().copy()

    @locked
    def state_dict(self) -> dict[str, Array]:
        """Plain arrays from which `load_state_dict` continues exactly."""
        return {
            "games": self.games().records.view(np.uint8).reshape(self.num_games, -1),
            "streams": self.device.download(self.rngs).copy(),
            "variant": np.array(list(variant_name(self.rules).encode()), np.uint8),
            "version": np.array([STATE_VERSION], np.int64),
        }

    @locked
    def load_state_dict(self, state: dict[str, Array]) -> None:
        """Continue from the `state_dict` of a batch with the same size and rules."""
        if missing := {"games", "streams", "variant"} - set(state):
            raise ValueError(f"this is not the state of a batch: it has no {min(missing)!r}")
        games, rngs = np.asarray(state["games"]), np.asarray(state["streams"])
        if (version := np.ravel(state.get("version", 1)).tolist()) not in ([1], [STATE_VERSION]):
            raise ValueError(f"this state has version {version}, and ours is {STATE_VERSION}")
        width = VERSION_1_BYTES if version == [1] else GAME.itemsize
        layout = games.dtype, games.shape, rngs.dtype, rngs.shape
        if layout != (np.uint8, (self.num_games, width), np.int64, (self.num_games,)):
            raise ValueError(f"this is not the state of a batch of {self.num_games} games")
        saved_for = np.asarray(state["variant"], np.uint8).tobytes().decode()
        if get_rules(saved_for) != self.rules:
            raise ValueError(f"this is a state of {saved_for}, not of {variant_name(self.rules)}")
        games = games_of_version_1(self.rules, games) if version == [1] else games
        records = np.ascontiguousarray(games).view(GAME).reshape(-1)
        if not are_sound(self.rules, records):
            raise ValueError("this state is damaged: it holds a game that cannot be played on")
        self.device.overwrite(self.records, records)
        self.device.overwrite(self.rngs, rngs)
        self._started, self._ids = True, None

    def _current_ids(self) -> Array:
        if self._ids is None:
            self._ids = new_ids(self.num_games)
        else:
            replaced = self.device.download(self._replaced)
            self._ids[replaced] = new_ids(int(replaced.sum()))
        self._replaced[:] = False
        return self._ids

    def _checked_rows(self, rows: Any) -> Array:
        given = np.asarray(rows.tolist() if hasattr(rows, "tolist") else rows)  # from any device
        if given.dtype == bool and given.shape == (self.num_games,):
            return np.flatnonzero(given)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise ValueError(f"rows must be a list of indices, or a mask of {self.num_games} games")
        if len(outside := given[(given < 0) | (given >= self.num_games)]):
            raise ValueError(f"there is no row {outside[0]} among {self.num_games} games")
        if len(np.unique(given)) < len(given):
            raise ValueError("rows must not name a game twice")
        return given

    def _run(self, body: Callable[..., None], *arguments: Any, **options: Any) -> None:
        self.device.run(body, self.num_games, self.rules, self.records, *arguments, **options)

    def _new_rngs(self, seed: int | None) -> Array:
        checked = None if seed is None else whole_number("seed", seed, 0, MAX_SEED)
        return new_rngs(checked, self.num_games)

    def _require_reset(self) -> None:
        if not self._started:
            raise RuntimeError("call reset() first")


@eager
def _draw_views(device: Device, rules: Rules, views: Buffer) -> tuple[Buffer, Buffer]:
    """Drawn only on request, since most steps of most learners never ask."""
    count = len(views)
    cells, players = device.empty((count, rules.size**2), np.int64), device.empty(count, np.int8)
    device.run(draw_view, count, rules, views, cells, players)
    return device.planes(cells, (count, *rules.observation_shape)), players
