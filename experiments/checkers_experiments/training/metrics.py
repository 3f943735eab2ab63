"""A run's metrics, as JSON lines and as TensorBoard events."""

import json
import os
from dataclasses import asdict

from torch.utils.tensorboard import SummaryWriter

from checkers_experiments.training.run_folder import RunFolder
from checkers_experiments.training.state import Counters


class MetricsLog:
    """One row an iteration. Opening it drops the rows that are newer than `counters`."""

    def __init__(self, folder: RunFolder, counters: Counters) -> None:
        self._lines = folder.metrics.open("a+b")
        self._lines.seek(0)
        for _ in range(counters.iterations):
            self._lines.readline()
        self._lines.truncate(self._lines.tell())
        self._events = SummaryWriter(folder.events, purge_step=counters.steps + 1, max_queue=1000)

    def write(self, counters: Counters, metrics: dict[str, float]) -> None:
        self._lines.write(json.dumps(asdict(counters) | metrics).encode() + b"\n")
        self._lines.flush()
        for name, value in metrics.items():
            self._events.add_scalar(name, value, counters.steps)

    def make_durable(self) -> None:
        os.fsync(self._lines.fileno())
        self._events.flush()

    def close(self) -> None:
        self._events.close()
        self._lines.close()
