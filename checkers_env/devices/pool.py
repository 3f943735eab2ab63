"""The threads that kernels run on.

Numba's own `parallel=True` kills forked children or hangs when two threads call it, depending on
its threading layer. Kernels that release the GIL, on a pool that a fork discards, do neither.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from checkers_env.limits import MAX_THREADS


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "checkers")  # threads start only as they are needed


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def submit(work: Callable[..., None], *arguments: Any) -> Future[None]:
    """Once the main thread has ended, pools take no work, and the future is a cancelled one."""
    pool = _pool()
    try:
        return pool.submit(work, *arguments)
    except BaseException as error:
        if isinstance(error, RuntimeError) and "cannot schedule" in str(error):
            (refused := Future[None]()).cancel()
            return refused
        # After Ctrl-C, a thread that was starting would keep Python from exiting.
        _pool.cache_clear()
        pool.shutdown(wait=False)
        raise
