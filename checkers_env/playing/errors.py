"""Naming the agent that failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from checkers_env.board import Board


class AgentError(ValueError):
    """Raised when an agent fails to load, raises an error, times out or plays an illegal move."""


def blame(agent: str, place: str, error: BaseException) -> NoReturn:
    """Raise an AgentError from `error` that names the agent and the place, unless it does."""
    if isinstance(error, AgentError) and str(error).startswith(agent):
        raise error
    raise AgentError(f"{agent} failed in {place}: {type(error).__name__}: {error}") from error


@contextmanager
def blamed(agent: str, where: str | Board) -> Iterator[None]:
    """`blame` for whatever the block raises."""
    try:
        yield
    except (Exception, SystemExit) as error:
        blame(agent, where if isinstance(where, str) else where.fen(), error)
