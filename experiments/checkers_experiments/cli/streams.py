"""Running users' agents: they get neither standard output nor the power to hang the command."""

import ctypes
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from typing import TypeVar

from rich.console import Console

from checkers_agents.players.spec import AgentSpec
from checkers_experiments.cluster import Failure, open_pool

Result = TypeVar("Result")

_STDOUT, _STDERR = 1, 2


def run_guarded(
    job: Callable[[], Result], agents: Iterable[str], move_timeout: float | None, strict: bool
) -> Result:
    """With users' code, the job goes to a worker, which can be stopped even in compiled code."""
    if move_timeout == math.inf or not any(AgentSpec.parse(a).runs_user_code for a in agents):
        with chatter_to_stderr(strict):
            return job()
    try:
        with open_pool(1) as pool:
            ((_, outcome),) = pool.run([job])
    finally:
        Console(stderr=True).show_cursor()  # which a stopped worker's progress bar leaves hidden
    if isinstance(outcome, Failure):
        outcome.reraise()
    return outcome


@contextmanager
def chatter_to_stderr(strict: bool) -> Iterator[None]:
    """Divert what users' files print. If `strict`, also what their engines and libraries write."""
    with _descriptor_diverted() if strict else nullcontext(), redirect_stdout(sys.stderr):
        yield


@contextmanager
def _descriptor_diverted() -> Iterator[None]:
    _flush()
    original = os.dup(_STDOUT)
    try:
        os.dup2(_STDERR, _STDOUT)
        yield
    finally:
        _flush()
        os.dup2(original, _STDOUT)
        os.close(original)


def _flush() -> None:
    sys.stdout.flush()
    with suppress(OSError):
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
