"""What all bots share: a version, a description, threads and seeded random numbers."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from checkers_agents.bots.rng import PositionRngs
from checkers_agents.runtime.checks import require_moves
from checkers_env import BatchAgent, Games
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import Function
from checkers_env.engine.records import Array
from checkers_env.limits import MAX_THREADS
from checkers_env.options import Option, join_options, whole_number


def require_version(name: str, ours: int, asked: int | None) -> None:
    if asked not in (None, ours):
        raise ValueError(f"this release has version {ours} of {name}, not {asked}")


def forwards_options(to: Callable[..., object]) -> Callable[[Function], Function]:
    """For a function that passes its `**options` on. Its signature then lists them by name.

    `load_agent` reads that signature to correct a misspelt option.
    """

    def declare(function: Any) -> Any:
        signature = inspect.signature(function)
        *own, _options = signature.parameters.values()
        others = [
            option
            for option in inspect.signature(to).parameters.values()
            if option.name not in signature.parameters and option.kind is option.KEYWORD_ONLY
        ]
        function.__signature__ = signature.replace(parameters=own + others)
        return function

    return declare


class Bot(BatchAgent):
    """The base class of the built-in bots.

    A bot's `version` increases whenever its play changes, so that scores against it stay
    comparable. Asking for a version that this release does not have raises ValueError. `threads`
    defaults to all cores, and does not affect the play.
    """

    name: ClassVar[str]
    version: ClassVar[int]

    def __init__(
        self, *, seed: int = 0, threads: int | None = None, version: int | None = None
    ) -> None:
        require_version(self.name, self.version, version)
        self.reseed(seed)
        self._cpu = Cpu(
            None if threads is None else self._whole("threads", threads, 1, MAX_THREADS)
        )

    def reseed(self, seed: int) -> None:
        """Reset the random state, so that the bot plays as a new one with this seed would."""
        self.seed = self._whole("seed", seed, 0, 2**64 - 1)

    @property
    def description(self) -> str:
        """The bot's name with its options, in the form that `load_agent` accepts."""
        return join_options(self.name, self._budget() | {"version": self.version})

    def __repr__(self) -> str:
        return f"load_agent({self.description!r}, seed={self.seed})"

    def _budget(self) -> dict[str, Option]:
        return {}

    def _whole(self, option: str, value: object, low: int, high: int) -> int:
        return whole_number(f"{self.name}: {option}", value, low, high)


class StochasticBot(Bot):
    """A bot that draws random numbers."""

    wants_forced_moves = True  # its rngs depend on how many positions it has been shown

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._position_rngs = PositionRngs(self.seed)

    def _rngs(self, games: Games) -> Array:
        require_moves(games)
        return self._position_rngs.for_games(games)
