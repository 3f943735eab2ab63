"""The worker processes that one machine keeps for one command."""

import time
from collections.abc import Sequence
from threading import Lock
from typing import Any

from checkers_experiments.cluster.worker import Failure, Worker

_SECONDS_TO_SAVE = 20  # within the 30 that Slurm and Kubernetes allow by default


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
            if place in self._workers and not self._workers[place].alive:
                self._workers.pop(place).close()
            if place not in self._workers:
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
        workers, deadline = self._workers.values(), time.monotonic() + _SECONDS_TO_SAVE
        try:
            for worker in workers:
                worker.ask_to_end()
            for worker in workers:
                worker.wait(deadline - time.monotonic())
        finally:  # a second Ctrl-C does not wait
            for worker in workers:
                worker.close()
