"""Kernels on CPU threads.

Numba's own `parallel=True` kills forked children or hangs when two threads call it, depending on
its threading layer. Kernels that release the GIL, on a pool that a fork discards, do neither.
"""

import os
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from checkers_env.devices.base import Shape
from checkers_env.engine.compiling import looped
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.options import whole_number
from checkers_env.rules import Rules

MAX_THREADS = 1024
_LARGE_BYTES = 2**22
_SHARES_PER_THREAD = 4  # so that a thread that starts late or draws slow games is not waited for


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "checkers")  # threads start only as they are needed


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


class Cpu:
    """The `Device` whose buffers are NumPy arrays. `threads` defaults to all cores."""

    name = "cpu"

    def __init__(self, threads: int | None = None) -> None:
        threads = available_cores() if threads is None else threads
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._spare_blocks: dict[int, deque[Array]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return Cpu, (self.threads,)

    def empty(self, shape: Shape, dtype: DTypeLike) -> Array:
        array = np.empty(shape, dtype)
        if array.nbytes < _LARGE_BYTES:
            return array
        # Large blocks come fresh from the system each time, and faulting their pages in would cost
        # half as much as a step. So a block is used again once the last view of it is gone.
        spare = self._spare_blocks.setdefault(array.nbytes, deque(maxlen=2))
        try:
            block = spare.pop()
        except IndexError:
            block = array.reshape(-1).view(np.uint8)
        lent = np.frombuffer(block.data, dtype)
        weakref.finalize(lent, spare.append, block)
        return lent.reshape(shape)

    def upload(self, array: Array) -> Array:
        return array.copy()

    def overwrite(self, buffer: Array, array: Array) -> None:
        buffer[...] = array

    def download(self, buffer: Array) -> Array:
        return buffer

    def integers(self, values: Any) -> Array:
        array = np.asarray(values)
        if array.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers, not {array.dtype}")
        return array.astype(np.int64, order="C")  # a copy, which the caller's threads cannot change

    def planes(self, cells: Array, shape: tuple[int, ...]) -> Array:
        return cells.view(np.int8).reshape(shape)

    def run(
        self,
        body: Callable[..., None],
        count: int,
        rules: Rules,
        *arguments: Any,
        grain: int = 8192,
    ) -> None:
        loop, rule_masks = looped(body), rule_masks_array(rules)
        self.spread(lambda start, stop: loop(start, stop, rule_masks, *arguments), count, grain)

    def spread(self, work: Callable[[int, int], None], count: int, grain: int = 1) -> None:
        """Cover `range(count)` with calls of `work(start, stop)` on this and other threads."""
        shares = min(count // grain, self.threads * _SHARES_PER_THREAD)
        if shares < 2 or self.threads == 1:
            work(0, count)
            return
        waiting = deque(range(shares))

        def take_shares() -> None:
            while waiting:
                try:
                    share = waiting.popleft()
                except IndexError:  # another thread took the last one
                    return
                work(share * count // shares, (share + 1) * count // shares)

        helpers = [_pool().submit(take_shares) for _ in range(min(shares, self.threads) - 1)]
        try:
            take_shares()
        finally:
            waiting.clear()
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()
