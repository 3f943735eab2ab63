"""Where jobs run: in this process, on this machine's cores, or on a cluster."""

import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any, Protocol

from checkers_experiments.cluster.worker import Failure, Job, WorkerPool

MAX_WORKERS = 1024
_POLL_SECONDS = 0.2  # on Windows, Ctrl-C does not interrupt a wait


class Pool(Protocol):
    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        """Each job's index, with its result or its `Failure`, as soon as it ends."""

    def close(self) -> None:
        """Stop whatever still runs."""


def open_pool(workers: int, scheduler: str | None = None) -> closing[Pool]:
    """The cluster at `scheduler`, or else `workers` local processes. With 0, this process."""
    if not 0 <= workers <= MAX_WORKERS:
        raise ValueError(f"workers must be from 0 to {MAX_WORKERS}, not {workers}")
    if scheduler is not None:
        from checkers_experiments.cluster.dask_pool import DaskPool

        return closing(DaskPool(scheduler))
    return closing(_LocalPool(workers) if workers else _ThisProcess())


class _ThisProcess:
    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        for index, job in enumerate(jobs):
            try:
                with redirect_stdout(sys.stderr):
                    outcome = job()
            except Exception as error:
                outcome = Failure.of(error)
            yield index, outcome

    def close(self) -> None:
        pass


class _LocalPool:
    def __init__(self, workers: int) -> None:
        self._workers = WorkerPool(_share_cores(workers))
        self._threads = ThreadPoolExecutor(workers)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        futures = {
            self._threads.submit(self._workers.run, pickle.dumps(job), str(Path.cwd())): index
            for index, job in enumerate(jobs)
        }
        while futures:
            ended = wait(futures, _POLL_SECONDS, FIRST_COMPLETED).done
            for future in sorted(ended, key=futures.__getitem__):
                yield futures.pop(future), future.result()

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown(cancel_futures=True)


def _share_cores(workers: int) -> list[list[int]]:
    """Give each worker its own cores, so that jobs with a time budget do not compete."""
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    each = len(cores) // workers
    return [cores[place * each : (place + 1) * each] for place in range(workers)]
