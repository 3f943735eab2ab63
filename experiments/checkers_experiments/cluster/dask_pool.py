"""Jobs on a Dask cluster. Its workers pass them on to processes of our own."""

import logging
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from checkers_experiments.cluster.worker import Failure, Job, WorkerPool

_CLIENT_LOG = logging.getLogger("distributed.client")

_pools: dict[str, WorkerPool] = {}  # on a Dask worker, one for each client


class DaskPool:
    """The scheduler gives the job of a lost worker to another."""

    def __init__(self, scheduler: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError(
                'a scheduler needs Dask: run pip install ".[dask]" in the checkout'
            ) from None
        if not scheduler.strip():  # Dask would start a cluster of its own
            raise ValueError("the scheduler's address is empty")
        try:
            self._client = Client(scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConnectionError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        self._name, self._scheduler = uuid4().hex, scheduler
        if not self._client.nthreads():
            print(f"checkers-env: waiting for a worker to join {scheduler}.", file=sys.stderr)
        _CLIENT_LOG.addFilter(self._worth_logging)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        from distributed import as_completed

        if not jobs:
            return
        self._require_scheduler()
        futures = self._client.map(
            _run_job,
            [pickle.dumps(job) for job in jobs],
            client=self._name,
            folder=str(Path.cwd()),
            pure=False,
        )
        places = {future.key: index for index, future in enumerate(futures)}
        for future in as_completed(futures, loop=self._client.loop):
            try:
                outcome = future.result()
            except Exception as error:
                self._require_scheduler()
                outcome = Failure.of(error)
            future.release()  # or losing its worker would have it computed again
            yield places[future.key], outcome

    def close(self) -> None:
        if self._connected:
            with suppress(OSError):
                self._client.run(_dismiss, self._name, on_error="ignore")
        self._client.close()
        _CLIENT_LOG.removeFilter(self._worth_logging)

    @property
    def _connected(self) -> bool:
        return self._client.status == "running"

    def _require_scheduler(self) -> None:
        if not self._connected:
            raise ConnectionError(f"the Dask scheduler at {self._scheduler} was lost")

    def _worth_logging(self, record: logging.LogRecord) -> bool:
        """Dask's tracebacks about reconnecting add nothing to our own error."""
        return self._connected


def _run_job(job: bytes, client: str, folder: str) -> Any:
    return _pools.setdefault(client, WorkerPool()).run(job, folder)


def _dismiss(client: str) -> None:
    """Close the client's pool, but keep it so that it refuses jobs that are still queued."""
    _pools.setdefault(client, WorkerPool()).close()
