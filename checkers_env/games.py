"""Many games side by side, for agents that answer for a batch and for searches."""

from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any, Self

import numpy as np

from checkers_env.board import Board, require_board
from checkers_env.devices.base import Buffer, Device
from checkers_env.devices.cpu import Cpu
from checkers_env.devices.locking import Lockable, locked
from checkers_env.engine.game import GAME, ONGOING
from checkers_env.engine.hops import NO_HOP
from checkers_env.engine.records import Array
from checkers_env.engine.stepping import decode_action, hash_game, observe, play_hop, write_rewards
from checkers_env.notation.fen import write_fen
from checkers_env.notation.refusals import IllegalMoveError
from checkers_env.pieces import pieces_in
from checkers_env.rules import Rules

_CPU = Cpu()


class _Ids:
    """Hands out numbers that no game of this process has had."""

    def __init__(self) -> None:
        self._next, self._lock = 0, Lock()

    def take(self, count: int) -> Array:
        with self._lock:
            self._next += count
            return np.arange(self._next - count, self._next, dtype=np.int64)

    def avoid(self, ids: Array) -> None:
        with self._lock:
            self._next = max(self._next, int(ids.max(initial=-1)) + 1)


_IDS = _Ids()
new_ids = _IDS.take


class Games(Lockable):
    """A batch of games with the same rules, held in CPU memory.

    This is what a `BatchAgent` receives. To create one, use `from_boards`. Games advance by one hop
    (a simple move or one jump) at a time, so unlike a `Board`, a game may be in the middle of a
    multi-jump.

    Attributes:
        rules: The rule set of all the games.
        ids: An int64 array with each game's id. A game keeps its id until it ends, and its copies
            share that id. No later game gets the same id.
    """

    def __init__(self, rules: Rules, records: Array, ids: Array | None = None) -> None:
        super().__init__()
        self.rules = rules
        self.records = records  # engine `Game` records, for kernels
        self.ids = new_ids(len(records)) if ids is None else ids

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _IDS.avoid(self.ids)  # they may come from another process

    @classmethod
    def from_boards(cls, boards: Iterable[Board]) -> Self:
        """Create a batch from copies of these boards, which must share one rule set.

        The games keep their move counts and repetition history for the draw rules.
        """
        boards = [require_board(board) for board in boards]
        if not boards:
            raise ValueError("there must be at least one board")
        first = boards[0].rules
        if any(board.rules is not first and board.rules != first for board in boards):
            raise ValueError("the boards must share one rule set")
        joined = bytearray().join(board.record.tobytes() for board in boards)
        return cls(first, np.frombuffer(joined, GAME))

    @staticmethod
    def concatenate(parts: Iterable["Games"]) -> "Games":
        """Join several batches into a new one, in order. The games are copied."""
        parts = list(parts)
        if not parts:
            raise ValueError("there must be at least one Games to concatenate")
        for part in parts:
            if not isinstance(part, Games):
                raise TypeError(f"expected Games, not {type(part).__name__}; see Games.from_boards")
            if part.rules != parts[0].rules:
                raise ValueError("the games must share one rule set")
        joined = bytearray().join(part._bytes() for part in parts)
        ids = np.concatenate([part.ids for part in parts])
        return Games(parts[0].rules, np.frombuffer(joined, GAME), ids)

    def __len__(self) -> int:
        return len(self.records)

    @locked
    def select(self, which: Any) -> "Games":
        """Return a copy of the games that an index array, a slice or a boolean mask selects."""
        rows = np.arange(len(self.records))[which].reshape(-1)
        return Games(self.rules, self.records.take(rows), self.ids[rows])

    def copy(self) -> "Games":
        """Return an independent copy of the batch, with the same ids."""
        return self.select(slice(None))

    @locked
    def board(self, index: int) -> Board:
        """Return one game as a `Board` with no move history.

        Raises:
            ValueError: The game is in the middle of a multi-jump.
        """
        return Board.from_record(self.rules, self.records.take([index]))

    @locked
    def fen(self, index: int) -> str:
        """Return one game's position as FEN.

        During a multi-jump, the jumping piece is shown on the square that it has reached.
        """
        game = self.records[index]
        turn = self.rules.colors[game["player"]]
        return write_fen(self.rules.geometry, turn, pieces_in(self.rules, game))

    @property
    @locked
    def to_play(self) -> Array:
        """The player to move in each game, 0 or 1. Player 0 has the colour that moves first."""
        return self.records["player"].copy()

    @property
    @locked
    def mid_capture(self) -> Array:
        """Whether each game is in the middle of a multi-jump."""
        return self.records["jumper"] != 0

    @property
    @locked
    def finished(self) -> Array:
        """Whether each game has been won or drawn."""
        return self.records["verdict"] != ONGOING

    @property
    @locked
    def rewards(self) -> Array:
        """Each game's rewards, as a float32 array of shape (games, 2) with a column per player.

        The winner gets 1 and the loser -1. Both get 0 in a drawn or unfinished game.
        """
        rewards = np.empty((len(self), 2), np.float32)
        _CPU.run(write_rewards, len(self), self.rules, self.records, rewards)
        return rewards

    @property
    @locked
    def keys(self) -> Array:
        """An int64 hash for each game, of its pieces, its side to move and any multi-jump."""
        keys = np.empty(len(self), np.int64)
        _CPU.run(hash_game, len(self), self.rules, self.records, keys)
        return keys

    @locked
    def observe(self) -> tuple[Array, Array]:
        """Return the observations and the action masks, from the side of each player to move.

        Both are int8 arrays, of shapes (games, size, size, 8) and (games, actions). A finished
        game's mask is all zeros.
        """
        # A new device, because the shared one would never free these large buffers.
        observations, masks = observe_on(Cpu(), self.rules, self.records)
        masks[self.finished] = 0
        return observations, masks

    @locked
    def step(self, actions: Any) -> None:
        """Play one action in each game. The actions of finished games are ignored.

        Raises:
            IllegalMoveError: One of the actions is illegal. No game is changed.
        """
        finished = self.finished
        hops = hops_on(_CPU, self.rules, self.records, actions, ignored=finished)
        hops[finished] = NO_HOP
        _CPU.run(play_hop, len(self), self.rules, self.records, hops)

    @locked
    def _bytes(self) -> bytes:
        return self.records.tobytes()


def observe_on(device: Device, rules: Rules, records: Buffer) -> tuple[Buffer, Buffer]:
    count = len(records)
    cells = device.empty((count, rules.size**2), np.int64)
    masks = device.empty((count, rules.num_actions), np.int8)
    device.run(observe, count, rules, records, cells, masks)
    return device.planes(cells, (count, *rules.observation_shape)), masks


def hops_on(
    device: Device,
    rules: Rules,
    records: Buffer,
    actions: Any,
    ignored: Array | None = None,
    by_lanes: Callable[..., None] | None = None,
) -> Buffer:
    """The hop for each game's action. IllegalMoveError names the first game that has none."""
    count, actions = len(records), device.integers(actions)
    if tuple(actions.shape) != (count,):
        raise ValueError(
            f"expected {count} actions, one per game, got shape {tuple(actions.shape)}"
        )
    hops = device.empty(count, np.int64)
    device.run(decode_action, count, rules, records, actions, hops, by_lanes=by_lanes)
    if ignored is not None:
        hops[ignored] = 0
    if count and int(hops.min()) == NO_HOP:
        game = int(hops.argmin())
        raise illegal_action(device, rules, records, game, int(actions[game]), f"in game {game}")
    return hops


def illegal_action(
    device: Device, rules: Rules, records: Buffer, game: int, action: Any, where: str
) -> IllegalMoveError:
    legal = device.download(observe_on(device, rules, records[game : game + 1])[1])[0]
    return IllegalMoveError(
        f"action {action} is illegal {where}, "
        f"whose legal actions are {np.flatnonzero(legal).tolist()}"
    )
