"""Many games in which opponents answer a learner, under the vectorised Gymnasium environment."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from checkers_env.board import Board
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.game import GAME, RESIGNED, VIEW
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_of
from checkers_env.engine.stepping import set_up
from checkers_env.envs import versus_kernels as kernels
from checkers_env.envs.contract import Observation
from checkers_env.envs.starts import Opening
from checkers_env.games import illegal_action
from checkers_env.playing.arena import Arena
from checkers_env.playing.player import Player
from checkers_env.rules import Rules


class VersusGames(Arena):
    """Games with a learner's seat and an opponent each. An opponent of None plays at random."""

    def __init__(self, rules: Rules, count: int, max_steps: int, cpu: Cpu) -> None:
        super().__init__(rules, np.zeros(count, GAME))
        self.cpu, self._max_steps = cpu, max_steps
        self.rngs = np.zeros(count, np.int64)
        self.episodes = np.zeros(count, kernels.EPISODE)
        self._pool: Sequence[Player | None] = ()
        # The pool, then former members with games under way.
        self._roster: list[Player | None] = [None]
        self._is_random, self._has_agents = np.ones(1, bool), False

    def begin(
        self,
        rows: Array,
        opening: Opening,
        seats: Array,
        pool: Sequence[Player | None],
        drawn: Array,
    ) -> None:
        """Restart these games against the drawn opponents, who move if it is their turn."""
        if pool is not self._pool:
            in_use, places = np.unique(self.episodes["slot"], return_inverse=True)
            self._pool, self._roster = pool, [*pool, *(self._roster[slot] for slot in in_use)]
            self.episodes["slot"] = len(pool) + places
            self._is_random = np.array([player is None for player in self._roster])
            self._has_agents = not self._is_random.all()
        if self._has_agents or self._stateful:
            self.renew(rows)
        new = rows, seats, drawn, self._is_random, self._max_steps, (self.rngs, *opening)
        self._run(kernels.begin, len(rows), new)
        self._let_agents_reply()

    def check(self, actions: Array, forfeits: bool) -> bool:
        """Decode the learner's actions. Return whether any is illegal and will forfeit."""
        self._run(kernels.decode, len(actions), actions, faults := np.zeros(1, bool))
        if faults[0] and not forfeits:
            game = int((self.episodes["hop"] == kernels.ILLEGAL).argmax())
            where = f"in game {game} for the learner"
            raise illegal_action(self.cpu, self.rules, self.records, game, actions[game], where)
        return bool(faults[0])

    def play(self) -> None:
        """Play the actions that `check` decoded, and the opponents' replies."""
        self._run(kernels.step, len(self.rngs), self.rngs, by_lanes=kernels.step_lanes)
        self._let_agents_reply()

    def show(self) -> tuple[Observation, Array, Array, Array]:
        """The learner's observations and rewards, and which games are terminated and truncated."""
        count, rules, empty = len(self.rngs), self.rules, self.cpu.empty
        cells = empty((count, rules.size**2), np.int64)
        masks = empty((count, rules.num_actions), np.int8)
        results = np.empty(count), np.empty(count, bool), np.empty(count, bool)
        self._run(kernels.show, count, (cells, masks, *results), by_lanes=kernels.show_lanes)
        planes = self.cpu.planes(cells, (count, *rules.observation_shape))
        return {"observation": planes, "action_mask": masks}, *results

    def ended(self) -> Array:
        """The rows that the latest `show` called terminated or truncated."""
        return self.episodes["ended"].nonzero()[0]

    def board_before_turn(self, game: int) -> Board:
        """As `VersusEnv.board` gives it, but without the moves."""
        record = self.records.take([game])
        given_up = record["verdict"][0] >= RESIGNED
        if record["jumper"][0]:
            view = list(VIEW.names or ())
            record[view] = self.episodes[view][game]
            set_up(rule_masks_of(self.rules), record)
        board = Board.from_record(self.rules, record)
        if given_up:
            board.resign()
        return board

    def _let_agents_reply(self) -> None:
        if not self._has_agents:
            return
        waiting = (self.to_play != self.episodes["seat"]) & ~self.finished
        self._run(kernels.note_turn_start, len(self))
        for slot in np.unique(self.episodes["slot"][waiting]).tolist():
            if player := self._roster[slot]:
                self.play_turn(player, np.flatnonzero(waiting & (self.episodes["slot"] == slot)))

    def _run(self, body: Callable[..., None], count: int, *arguments: Any, **options: Any) -> None:
        self.cpu.run(body, count, self.rules, self.records, self.episodes, *arguments, **options)
