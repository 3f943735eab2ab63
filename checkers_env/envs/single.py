"""One game played hop by hop, with one kernel call a hop."""

from operator import index
from typing import Any

import numpy as np

from checkers_env.board import Board
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.game import FORFEITED, GAME, ONGOING, RESIGNED
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.engine.stepping import restart
from checkers_env.envs.contract import Observation
from checkers_env.envs.kernels import REFUSED, from_other_side, look_single, step_single
from checkers_env.envs.starts import Opening
from checkers_env.games import illegal_action
from checkers_env.moves import Move
from checkers_env.notation.refusals import IllegalMoveError
from checkers_env.playing.arena import Arena
from checkers_env.playing.player import Player
from checkers_env.render.scene import Scene
from checkers_env.rules import Rules

_CPU = Cpu(threads=1)
_ONLY_ROW = np.zeros(1, np.int64)


class SingleGame:
    """A game from its opening on. `rng` draws that opening, as for one game of a batch."""

    def __init__(self, rules: Rules, opening: Opening, rng: Array) -> None:
        self.rules = rules
        self.arena = Arena(rules, np.zeros(1, GAME))
        self._rule_masks = rule_masks_array(rules)
        self._shape, self._num_actions = rules.observation_shape, rules.num_actions
        self._cells = np.empty((1, rules.size**2), np.int64)
        self._masks = np.empty((1, rules.num_actions), np.int8)
        _CPU.run(restart, 1, rules, self.arena.records, rng, *opening)
        self._look()
        # Updating a Board is much slower than a kernel call, so it is done only on request.
        self._board = Board.from_record(rules, self.arena.records.take([0]))
        self._later_actions: list[int] = []

    def play(self, action: Any) -> bool:
        """Play one hop and return True, or change nothing if it is illegal."""
        try:
            action = index(action)
        except TypeError:
            raise TypeError(f"an action is one integer, not {action!r}") from None
        if not 0 <= action < self._num_actions:
            return False
        result = step_single(self._rule_masks, self.arena.records, action, self._cells, self._masks)
        if result == REFUSED:
            return False
        verdict, self.player = divmod(result, 2)
        self._later_actions.append(action)
        self.over = verdict != ONGOING
        return True

    def ask(self, opponent: Player) -> None:
        """Play one hop of the opponent's."""
        reply = self.arena.play_hop(opponent, _ONLY_ROW, boards=lambda _: self._caught_up())
        if self._look() >= RESIGNED:  # or forfeited
            self._caught_up().resign()
        else:
            self._later_actions.append(reply.actions[0])

    def refusal(self, action: Any, who: str) -> IllegalMoveError:
        return illegal_action(_CPU, self.rules, self.arena.records, 0, action, f"for {who}")

    def forfeit(self) -> None:
        """The player to move loses."""
        self._caught_up().resign()
        self.arena.records["verdict"], self.over = FORFEITED, True

    def reward(self, player: int) -> float:
        return float(self.arena.rewards[0, player]) if self.over else 0.0

    def observe(self, player: int) -> Observation:
        """Return new arrays from this player's side. The mask is zero unless it is to act."""
        cells, moves = self._cells.copy(), player == self.player
        if not moves:
            from_other_side(cells)
        acts = moves and not self.over
        return {
            "observation": np.ndarray(self._shape, np.int8, cells),
            "action_mask": self._masks[0].copy() if acts else np.zeros(self._num_actions, np.int8),
        }

    def board(self) -> Board:
        """A copy of the game up to its last whole turn."""
        return self._caught_up().copy()

    def scene(self) -> Scene:
        board, hops = self._caught_up(), len(self._later_actions)
        if not hops or self.over:
            return board.scene()
        this_turn = self._later_actions
        route = next(m for m in board.legal_moves() if board.actions(m)[:hops] == this_turn)
        so_far = Move(route.path[: hops + 1], route.captures[:hops], route.geometry)
        return Scene.of_game(self.rules, self.arena.records[0], so_far)

    def _look(self) -> int:
        """Read the game afresh, and return its verdict."""
        standing = look_single(self._rule_masks, self.arena.records, self._cells, self._masks)
        verdict, self.player = divmod(standing, 2)
        self.over = verdict != ONGOING
        return verdict

    def _caught_up(self) -> Board:
        del self._later_actions[: self._board.replay(self._later_actions)]
        return self._board
