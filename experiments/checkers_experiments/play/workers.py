"""Threads for the work behind requests, so that none of it holds up the server."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Event, Thread
from time import monotonic
from typing import TypeVar

from starlette.exceptions import HTTPException

T = TypeVar("T")

_POLL_SECONDS = 0.1


class Workers:
    """At most `limit` jobs at once. One more is refused, so that no queue can grow.

    The threads are daemons, unlike a pool's: a user's agent that never answers must not outlast
    Ctrl-C.
    """

    def __init__(self, limit: int, stopping: Event) -> None:
        self._limit, self._stopping = limit, stopping
        self._threads: list[Thread] = []

    async def run(self, job: Callable[[], T]) -> T:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        if len(self._threads) >= self._limit:
            raise HTTPException(503, f"the server is busy with {self._limit} other requests")
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        self._threads.append(Thread(target=_fulfil, args=(future, job), daemon=True))
        self._threads[-1].start()
        answer = asyncio.wrap_future(future)
        while not answer.done():
            if self._stopping.is_set():
                answer.cancel()
                raise HTTPException(503, "the server is stopping")
            await asyncio.wait([answer], timeout=_POLL_SECONDS)
        return answer.result()

    def finish(self, seconds: float) -> None:
        """Let running jobs end, since torch aborts the process if Python exits under it."""
        deadline = monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, deadline - monotonic()))


def _fulfil(future: Future[T], job: Callable[[], T]) -> None:
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
