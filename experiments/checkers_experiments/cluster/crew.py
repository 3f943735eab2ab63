"""The worker processes that one machine keeps for one command."""

from collections.abc import Sequence
from threading import Lock
from typing import Any

from checkers_experiments.cluster.worker import Failure, Worker


class Crew:
    """Starts a worker for each thread that calls `run` at once, and replaces those that die.

    The n-th worker keeps to the n-th of `core_shares`, if there is one.
    """

    def __init__(self, core_shares: Sequence[Sequence[int]] = ()) -> None:
        self._core_shares = core_shares
        self._workers: dict[int, Worker] = {}
        self._busy: set[int] = set()
        self._lock, self._closed = Lock(), False

    def run(self, job: bytes, folder: str) -> Any:
        with self._lock:
            if self._closed:
                return Failure("the job was cancelled")
            place = min(set(range(len(self._busy) + 1)) - self._busy)
            if place not in self._workers or not self._workers[place].alive:
                self._workers[place] = Worker(*self._core_shares[place : place + 1])
            self._busy.add(place)
        try:
            return self._workers[place].run(job, folder)
        finally:
            with self._lock:
                self._busy.remove(place)

    def close(self) -> None:
        """Stop every worker, in the middle of its job if need be."""
        with self._lock:
            self._closed = True
        for worker in self._workers.values():
            worker.close()
