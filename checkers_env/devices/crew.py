"""Threads that share the calls of loop kernels, with no Python between one call and the next.

Waking a thread and passing the GIL round takes as long as stepping thousands of games. So a helper
waits in compiled code for the next call, and goes back to sleep only if none comes soon.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from checkers_env.devices.pool import submit
from checkers_env.engine.compiling import inlined, kernel, primitive
from checkers_env.engine.loops import SAVE_CALL, SAVED_WORDS, resume_call
from checkers_env.engine.records import Array

# A wait reads a counter for about ten microseconds, and then offers the core to other threads.
_READS_PER_WAIT, _WAITS_BEFORE_SLEEP = 20_000, 32
# Python joins the pool's threads as it exits, so a daemon thread must not keep them for ever.
_ROUNDS_BEFORE_SLEEP = 2048
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"

# The rows of `counters`, each in a cache line of its own. Row _LEFT + n counts thread n's shares.
# Writing those publishes the call, so a thread reads _RANGE and `saved` only once it has a share.
_UNFINISHED, _FAILED, _RANGE, _LEFT = range(4)


class Crew:
    """The calling thread and its helpers. It makes one call at a time."""

    def __init__(self, threads: int) -> None:
        self._saved = np.zeros(SAVED_WORDS, np.int64)
        self._address = self._saved.ctypes.data
        self._counters = np.zeros((_LEFT + threads, 16), np.int64)
        # Not their futures: Ctrl-C in `done()` can leave a lock held, and Python then never exits.
        self._awake: set[int] = set()
        # Nobody waits for a helper, so one that compiled this could hold Numba's lock at a fork.
        _help(self._saved, self._counters, 0, 0)

    def run(
        self, loop: Callable[..., None], span: range, threads: int, shares: int, arguments: Any
    ) -> None:
        """Call `loop(start, stop, *arguments)` over `span`, cut into `shares` for each thread."""
        loop(SAVE_CALL, self._address, *arguments)
        for thread in range(1, threads):
            if thread not in self._awake:
                self._awake.add(thread)
                submit(self._help_while_needed, thread)
        if not _lead(self._saved, self._counters, span.start, len(span), threads, shares):
            raise RuntimeError(f"the kernel {loop.__qualname__} failed; run it on one thread")

    def _help_while_needed(self, thread: int) -> None:
        _help(self._saved, self._counters, thread, _ROUNDS_BEFORE_SLEEP)
        self._awake.remove(thread)


@kernel
def _lead(saved: Array, counters: Array, first: int, count: int, threads: int, shares: int) -> bool:
    """It never waits for a helper to arrive, only for the shares that one has taken."""
    span = counters[_RANGE]
    span[0], span[1], span[2], span[3] = first, count, shares, threads * shares
    _exchange(counters[_UNFINISHED], threads * shares)
    for thread in range(threads):
        _exchange(counters[_LEFT + thread], shares)
    _take_shares(saved, counters, 0)
    while not _wait_for(counters[_UNFINISHED], False):
        pass
    return _exchange(counters[_FAILED], 0) == 0


@kernel
def _help(saved: Array, counters: Array, thread: int, rounds: int) -> None:
    waits = 0
    while rounds and waits < _WAITS_BEFORE_SLEEP:
        _wait_for(counters[_LEFT + thread], True)
        waits = 0 if _take_shares(saved, counters, thread) else waits + 1
        rounds -= 1


@inlined
def _take_shares(saved: Array, counters: Array, thread: int) -> int:
    """Its own come first, since its cache still holds those games. Returns how many it took."""
    threads, span, taken = len(counters) - _LEFT, counters[_RANGE], 0
    for offset in range(threads):
        owner = (thread + offset) % threads
        left = counters[_LEFT + owner]
        while _read(left) > 0:
            from_end = _add(left, -1)
            if from_end <= 0:  # another thread was quicker
                break
            first, count, shares, total = span[0], span[1], span[2], span[3]
            share = (owner + 1) * shares - from_end
            start, stop = first + share * count // total, first + (share + 1) * count // total
            if not resume_call(saved, start, stop):
                _add(counters[_FAILED], 1)
            _add(counters[_UNFINISHED], -1)
            taken += 1
    return taken


@inlined
def _wait_for(counter: Array, positive: bool) -> bool:
    for _ in range(_READS_PER_WAIT):
        if (_read(counter) > 0) == positive:
            return True
    _yield_core()
    return False


def _atomic(emit: Callable[..., Any]) -> Callable[[Any], Any]:
    """An operation on a counter's first word, which gives the value that it had before."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = context.make_array(signature.args[0])(context, builder, values[0]).data
        return emit(builder, word, *values[1:])

    return primitive(lambda *_: types.int64, generate)


@_atomic(lambda builder, word: builder.load_atomic(word, "acquire", 8))
def _read(counter: Array) -> int:
    raise NotImplementedError


@_atomic(lambda builder, word, value: builder.atomic_rmw("add", word, value, "acq_rel"))
def _add(counter: Array, value: int) -> int:
    raise NotImplementedError


@_atomic(lambda builder, word, value: builder.atomic_rmw("xchg", word, value, "acq_rel"))
def _exchange(counter: Array, value: int) -> int:
    raise NotImplementedError


def _emit_yield(context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
    kind = ir.FunctionType(ir.IntType(32), [])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, _YIELD), [])
    return context.get_dummy_value()


@primitive(lambda *_: types.none, _emit_yield)
def _yield_core() -> None:
    raise NotImplementedError
