"""The `Player` that commands use. It times the agent, enforces a limit and reports failures."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from checkers_env.engine.records import Array
from checkers_env.games import Games
from checkers_env.notation.refusals import IllegalMoveError
from checkers_env.playing.decision import Illegal
from checkers_env.playing.errors import AgentError, blame
from checkers_env.playing.player import Player
from checkers_env.playing.time_limits import AgentTimeoutError, agent_times, time_limit

_DEFAULT_SECONDS = 300
_BUDGETS = 4  # a search with time management may spend three budgets on one move
_SLOWDOWN = 10  # each further game of a batch may take this many times the agent's mean time
_MOVES_TO_LOAD, _LEAST_SECONDS_TO_LOAD = 10, 30  # importing a library takes a while


class TimedPlayer(Player):
    """A failure or a hang becomes an AgentError that names the agent and the position.

    A hung batch looks like a slow one, so a batch's time follows the agent's pace so far. To learn
    that pace, no batch has more games than all the earlier ones together.
    """

    def __init__(
        self,
        agent: Any,
        move_timeout: float | None = None,
        illegal: Illegal = "raise",
        name: str | None = None,
    ) -> None:
        super().__init__(agent, illegal, name)
        self._timeout = checked_timeout(move_timeout) or _DEFAULT_SECONDS
        self._games, self._seconds = 0, 0.0

    def refuse(self, error: IllegalMoveError, fen: str) -> None:
        if not self.forfeits:
            blame(self.name, fen, error)

    def _batch_size(self, count: int) -> int:
        return count if self._timeout == math.inf else min(count, max(1, self._games))

    def _in_batches(
        self, method: Callable[[Games], Any], games: Games, rows: Array | None = None
    ) -> Iterator[tuple[slice, Any]]:
        try:
            yield from super()._in_batches(method, games, rows)
        except AgentTimeoutError:
            raise
        except AgentError:
            rows = np.arange(len(games)) if rows is None else rows
            for row in rows[:, None] if len(rows) > 1 else ():  # find the position to blame
                self._ask(method, games, row)
            raise

    def _call(self, call: Callable[[], Any], games: int, place: Callable[[], str]) -> Any:
        further = min(self._timeout, _SLOWDOWN * self._seconds / max(1, self._games))
        seconds = (
            self._timeout + _BUDGETS * games * self.budget_seconds + max(games - 1, 0) * further
        )
        try:
            with time_limit(
                seconds, lambda: _late(self.name, f"gave no move in {place()}", seconds)
            ):
                elsewhere, (began, cpu_began) = self.cpu_seconds_elsewhere(), agent_times()
                answer = call()
                ended, cpu_ended = agent_times()
                elsewhere = max(self.cpu_seconds_elsewhere() - elsewhere, 0)
        except (Exception, SystemExit) as error:
            blame(self.name, place(), error)
        self._games += games
        self._seconds += ended - began
        shares = max(games, 1)
        self._elapsed = (ended - began) / shares, (cpu_ended - cpu_began + elsewhere) / shares
        return answer


def loading(name: str, move_timeout: float | None) -> AbstractContextManager[None]:
    """A block that loads the agent, within the time limit."""
    limit = checked_timeout(move_timeout)
    seconds = max(_LEAST_SECONDS_TO_LOAD, _MOVES_TO_LOAD * limit) if limit else _DEFAULT_SECONDS
    return time_limit(seconds, lambda: _late(name, "was not loaded", seconds))


def checked_timeout(move_timeout: float | None) -> float | None:
    if move_timeout is not None and not move_timeout > 0:
        raise ValueError(f"the move timeout must be more than 0 seconds, not {move_timeout!r}")
    return move_timeout


def _late(name: str, what: str, seconds: float) -> str:
    return (
        f"{name} timed out: it {what} within {round(seconds, 1):g} s; --move-timeout sets the limit"
    )
