"""A run's metrics, as JSON lines and as TensorBoard events.

Torch's SummaryWriter is not used: it writes from a thread, which a full disk ends with a traceback.
"""

import io
import json
import os
import time
from contextlib import ExitStack
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from checkers_env.saving import append_whole, naming_failures
from checkers_experiments.training.config import RunConfig
from checkers_experiments.training.keys import flatten
from checkers_experiments.training.run_folder import RunFolder
from checkers_experiments.training.state import Counters


class MetricsLog:
    """One row and one event an iteration. Opening it drops those newer than `counters`."""

    def __init__(self, folder: RunFolder, counters: Counters, config: RunConfig) -> None:
        _keep_rows(folder.metrics, counters.iterations)
        folder.events.mkdir(exist_ok=True)
        # A new file, since an old one may end in half a record. They are read in order of name.
        events = folder.events / f"events.out.tfevents.{time.time():017.6f}"
        with ExitStack() as files:
            self._rows = files.enter_context(folder.metrics.open("ab", buffering=0))
            self._events = files.enter_context(events.open("ab", buffering=0))
            self._add_event(file_version="brain.Event:2")
            # What SummaryWriter's `purge_step` writes: readers forget all events from this step on.
            start = SessionLog(status=SessionLog.START)
            self._add_event(step=counters.steps + 1, session_log=start)
            self._add_event(summary=_hyperparameters(config, folder))
            self._files = files.pop_all()

    def write(self, counters: Counters, metrics: dict[str, float]) -> None:
        append_whole(self._rows, json.dumps(asdict(counters) | metrics).encode() + b"\n")
        values = [Summary.Value(tag=name, simple_value=value) for name, value in metrics.items()]
        self._add_event(step=counters.steps, summary=Summary(value=values))

    def make_durable(self) -> None:
        for file in (self._rows, self._events):
            with naming_failures(file.name):
                os.fsync(file.fileno())

    def close(self) -> None:
        self._files.close()

    def _add_event(self, **fields: Any) -> None:
        event = Event(wall_time=time.time(), **fields)
        RecordWriter(record := io.BytesIO()).write(event.SerializeToString())
        append_whole(self._events, record.getvalue())


def _hyperparameters(config: RunConfig, folder: RunFolder) -> Summary:
    """For TensorBoard's HParams table, which takes only numbers, booleans and text."""
    settings = flatten(config.model_dump(mode="json", exclude_none=True))
    values = {k: json.dumps(v) if isinstance(v, list) else v for k, v in settings.items()}
    return hparams_pb(values, trial_id=str(folder.path))


def _keep_rows(path: Path, count: int) -> None:
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(sum(len(line) for line in islice(file, count) if line.endswith(b"\n")))
