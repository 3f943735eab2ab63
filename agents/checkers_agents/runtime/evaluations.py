"""Counting the positions that networks evaluate, for a budget in evaluations."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass
class Evaluations:
    direct: int = 0  # by calls of a network
    searched: int = 0  # by searches


_current: ContextVar[Evaluations | None] = ContextVar("evaluations", default=None)


@contextmanager
def counting() -> Iterator[Evaluations]:
    """Count what this thread evaluates in the block. An enclosing block sees none of it."""
    counted = Evaluations()
    token = _current.set(counted)
    try:
        yield counted
    finally:
        _current.reset(token)


def count_direct(positions: int) -> None:
    if counted := _current.get():
        counted.direct += positions


def count_call(_network: Any, _inputs: Any, answer: Any) -> None:
    """A forward hook."""
    count_direct(len(answer[0]))


def count_searched(positions: int) -> None:
    if counted := _current.get():
        counted.searched += positions
