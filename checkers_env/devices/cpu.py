"""The device that runs kernels on CPU threads."""

import math
import os
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache, lru_cache
from itertools import pairwise
from threading import Event
from typing import Any

import numpy as np
from numba.extending import is_jitted

from checkers_env.devices.base import Shape
from checkers_env.devices.crew import Crew
from checkers_env.devices.pool import submit
from checkers_env.engine.lanes import LANES
from checkers_env.engine.loops import looped, specialized
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.limits import MAX_THREADS
from checkers_env.options import whole_number
from checkers_env.rules import Rules

FEWEST_FOR_LANES = 128  # games. Fewer spend their time in Python, and are not worth a compile.
_LARGE_BYTES = 2**16
_CACHE_LINE, _HUGE_PAGE = 64, 2**21
_LOANS_KEPT = 16  # two or three steps' worth
_SHARES_PER_THREAD, _SHARES_PER_GRAIN = 4, 8

_Loan = tuple[weakref.ref[Array], memoryview]


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _idle_crews(threads: int) -> list[Crew]:
    """Devices share them, so that helpers who still wait are used again."""
    return []


@cache
def _for_lanes(body: Callable[..., None], rules: Rules) -> Callable[..., None]:
    return specialized(body, rule_masks_array(rules), LANES)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_crews.cache_clear)


@lru_cache(maxsize=256)
def _bytes_of(shape: Shape, dtype: Any) -> int:
    return (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize


def _aligned(size: int) -> memoryview:
    """On a cache line, or on one of the huge pages that NumPy asks Linux for from 4 MiB."""
    boundary = _HUGE_PAGE if size >= _HUGE_PAGE // 4 else _CACHE_LINE
    block = np.empty(size + 2 * boundary, np.uint8)
    return block[-block.ctypes.data % boundary :][:size].data


def _returned(loans: deque[_Loan], size: int) -> memoryview | None:
    """Several threads may look at once, so each takes a loan out before it judges it."""
    for _ in range(len(loans)):
        try:
            loan = loans.popleft()
        except IndexError:
            break
        if len(loan[1]) == size and loan[0]() is None:
            return loan[1]
        loans.append(loan)
    return None


class Cpu:
    """The `Device` whose buffers are NumPy arrays. `threads` defaults to all cores."""

    name = "cpu"

    def __init__(self, threads: int | None = None) -> None:
        threads = available_cores() if threads is None else threads
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._loans: deque[_Loan] = deque(maxlen=_LOANS_KEPT)

    def __reduce__(self) -> tuple[object, ...]:
        return Cpu, (self.threads,)

    def empty(self, shape: Shape, dtype: Any) -> Array:
        if (size := _bytes_of(shape, dtype)) < _LARGE_BYTES:
            return np.empty(shape, dtype)
        # Large blocks come fresh from the system each time, and faulting their pages in would cost
        # half as much as a step. So a block is used again once the last view of it is gone.
        block = _returned(self._loans, size) or _aligned(size)
        lent = np.frombuffer(block, dtype)
        self._loans.append((weakref.ref(lent), block))
        return lent.reshape(shape)

    def upload(self, array: Array) -> Array:
        buffer = self.empty(array.shape, array.dtype)
        as_bytes = np.dtype((np.void, array.itemsize))  # a record's padding is copied too
        buffer.view(as_bytes)[...] = array.view(as_bytes)
        return buffer

    def overwrite(self, buffer: Array, array: Array) -> None:
        buffer[...] = array

    def download(self, buffer: Array) -> Array:
        return buffer

    def integers(self, values: Any) -> Array:
        array = np.asarray(values)
        if array.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers, not {array.dtype}")
        # A kernel would be compiled again for a read-only array.
        return array.astype(np.int64, order="C", copy=not array.flags.behaved)

    def planes(self, cells: Array, shape: tuple[int, ...]) -> Array:
        return cells.view(np.int8).reshape(shape)

    def run(
        self,
        body: Callable[..., None],
        count: int,
        rules: Rules,
        *arguments: Any,
        grain: int = 8192,
        by_lanes: Callable[..., None] | None = None,
    ) -> None:
        done = 0
        if by_lanes and count >= FEWEST_FOR_LANES:
            done = count - count % LANES
            loop = _for_lanes(by_lanes, rules)
            self._share(loop, 0, done // LANES, grain // LANES, arguments)
        if done < count:
            self._share(looped(body), done, count, grain, (rule_masks_array(rules), *arguments))

    def _share(
        self,
        loop: Callable[..., None],
        first: int,
        end: int,
        grain: int,
        arguments: tuple[Any, ...],
    ) -> None:
        threads = min((end - first) // grain, self.threads)
        if threads < 2 or not is_jitted(loop):
            loop(first, end, *arguments)
            return
        idle = _idle_crews(self.threads)
        try:
            crew = idle.pop()
        except IndexError:
            crew = Crew(self.threads)
        shares = _SHARES_PER_GRAIN * (end - first) // (grain * threads)
        crew.run(loop, range(first, end), threads, shares, arguments)
        idle.append(crew)

    def spread(
        self,
        work: Callable[[int, int], None],
        count: int,
        grain: int = 1,
        failed: Event | None = None,
    ) -> None:
        """Cover `range(count)` with calls of `work(start, stop)` on this and other threads.

        After an error or Ctrl-C on this thread, `failed` is set before the others are waited for.
        """
        threads = min(count // grain, self.threads)
        if threads < 2:
            work(0, count)
            return
        # Each thread begins with the same games every time, which its cache still holds. Then it
        # takes from the others' ends, so that nobody waits for one that is late or has slow games.
        shares = min(count // grain, threads * _SHARES_PER_THREAD)
        ends = [shares * thread // threads for thread in range(threads + 1)]
        queues = [deque(range(*own)) for own in pairwise(ends)]

        def take_shares(thread: int) -> None:
            for take in (queues[thread].popleft, *(queue.pop for queue in queues)):
                while True:
                    try:
                        share = take()
                    except IndexError:
                        break
                    work(share * count // shares, (share + 1) * count // shares)

        helpers: list[Future[None]] = []
        try:
            helpers.extend(submit(take_shares, thread) for thread in range(1, threads))
            take_shares(0)
        except BaseException:
            if failed:
                failed.set()
            raise
        finally:
            for queue in queues:
                queue.clear()
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()
