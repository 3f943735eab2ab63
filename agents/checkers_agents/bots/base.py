"""What all bots share: a version, a description, threads and seeded random numbers."""

from collections.abc import Callable, Iterator
from threading import Event
from typing import ClassVar

import numpy as np

from checkers_env import BatchAgent, Games, IllegalMoveError
from checkers_env.devices.cpu import MAX_THREADS, Cpu
from checkers_env.engine.compiling import kernel
from checkers_env.engine.position import load_position, position_key
from checkers_env.engine.records import Array
from checkers_env.engine.rng import mix, new_rngs
from checkers_env.options import Option, join_options, whole_number

COUNTED_POSITIONS = 2**16  # then the counts are cleared, and a new salt keeps rngs from recurring
_SLOTS = 2 * COUNTED_POSITIONS
_SALT, _FILLED = range(2)


class Bot(BatchAgent):
    """A bot's `version` goes up whenever its play changes, so that a score keeps its meaning.

    Asking for a version that this release does not have is refused. `threads` defaults to all
    cores and never changes the play.
    """

    name: ClassVar[str]
    version: ClassVar[int]

    def __init__(
        self, *, seed: int = 0, threads: int | None = None, version: int | None = None
    ) -> None:
        if version not in (None, self.version):
            raise ValueError(
                f"this release has version {self.version} of {self.name}, not {version}"
            )
        self.reseed(seed)
        self._cpu = Cpu(
            None if threads is None else self._whole("threads", threads, 1, MAX_THREADS)
        )

    def reseed(self, seed: int) -> None:
        """From now on, play as a new bot with this seed would."""
        self.seed = self._whole("seed", seed, 0, 2**64 - 1)

    @property
    def description(self) -> str:
        """The name from which `load_agent` gives this player back."""
        return join_options(self.name, self._budget() | {"version": self.version})

    def __repr__(self) -> str:
        return f"load_agent({self.description!r}, seed={self.seed})"

    def _budget(self) -> dict[str, Option]:
        return {}

    def _spread(self, work: Callable[[int, int], Iterator[None]], count: int) -> None:
        """Share games among threads. After Ctrl-C, each `work` stops at its next `yield`."""
        abandoned = Event()

        def run(start: int, stop: int) -> None:
            try:
                for _ in work(start, stop):
                    if abandoned.is_set():
                        return
            except BaseException:
                abandoned.set()
                raise

        try:
            self._cpu.spread(run, count)
        finally:
            abandoned.set()

    def _whole(self, option: str, value: object, low: int, high: int) -> int:
        return whole_number(f"{self.name}: {option}", value, low, high)


def require_moves(games: Games) -> None:
    """Kernels trust that each game has a legal hop."""
    movable = games.records["hops"].any(axis=1)
    if not movable.all():
        raise IllegalMoveError(f"there is no move to choose in game {np.argmin(movable)}")


class StochasticBot(Bot):
    """A bot that draws random numbers.

    Each choice gets an rng of its own, from the seed, the position and how often the bot has been
    asked about it. So all choices are independent, even those of games in the same position, and
    none depends on a game's place in a batch of different positions.
    """

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._visit_counts: tuple[Array, Array, Array] | None = None

    def _rngs(self, games: Games) -> Array:
        """A fresh rng for each game."""
        require_moves(games)
        if self._visit_counts is None:
            state = np.append(new_rngs(self.seed, 1), 0)
            self._visit_counts = state, np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, np.int64)
        rngs = np.empty(len(games), np.int64)
        _derive_rngs(games.records, *self._visit_counts, rngs)
        return rngs


@kernel
def _derive_rngs(games: Array, state: Array, keys: Array, visits: Array, rngs: Array) -> None:
    for index in range(len(games)):
        if state[_FILLED] >= COUNTED_POSITIONS:
            state[_SALT], state[_FILLED] = mix(state[_SALT] ^ 1), 0
            for slot in range(_SLOTS):
                visits[slot] = 0
        game = games[index]
        key = position_key(load_position(game)) ^ game.jumper
        slot = key & (_SLOTS - 1)
        while visits[slot] and keys[slot] != key:
            slot = (slot + 1) & (_SLOTS - 1)
        state[_FILLED] += visits[slot] == 0
        keys[slot] = key
        visits[slot] += 1
        rngs[index] = mix(mix(key ^ state[_SALT]) ^ visits[slot])
