"""A run's metrics, as JSON lines and as TensorBoard events.

Torch's SummaryWriter is not used. It writes from a thread, which dies with a traceback on a full
disk, and it leaves the events that a crash has undone for each reader to sort out.
"""

import io
import json
import os
import struct
import time
from contextlib import ExitStack
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from checkers_env.saving import append_whole, naming_failures
from checkers_experiments.training.run_folder import RunFolder
from checkers_experiments.training.state import Counters

_EVENTS = "events.out.tfevents"
_RECORD_HEAD, _RECORD_TAIL = struct.Struct("<Q4x"), 4  # a length and a checksum; another checksum


class MetricsLog:
    """One row and one event an iteration. Opening it drops those newer than `counters`."""

    def __init__(self, folder: RunFolder, counters: Counters) -> None:
        _keep_rows(folder.metrics, counters.iterations)
        folder.events.mkdir(exist_ok=True)
        for earlier in folder.events.glob(f"{_EVENTS}.*"):
            _keep_events(earlier, counters.steps)
        # TensorBoard reads files in the order of their names.
        events = folder.events / f"{_EVENTS}.{int(time.time()):010}.{counters.iterations:012}"
        with ExitStack() as files:
            self._rows = files.enter_context(folder.metrics.open("ab", buffering=0))
            self._events = files.enter_context(events.open("ab", buffering=0))
            self._add_event(file_version="brain.Event:2")
            # A TensorBoard that is running has read the dropped events. This makes it forget them.
            start = SessionLog(status=SessionLog.START)
            self._add_event(step=counters.steps + 1, session_log=start)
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


def _keep_rows(path: Path, count: int) -> None:
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(sum(len(line) for line in islice(file, count) if line.endswith(b"\n")))


def _keep_events(path: Path, steps: int) -> None:
    """Cut the file after its last whole event within `steps`, or remove it if there is none."""
    size, kept = path.stat().st_size, 0
    with path.open("rb") as file:
        while len(head := file.read(_RECORD_HEAD.size)) == _RECORD_HEAD.size:
            (length,) = _RECORD_HEAD.unpack(head)
            if not 0 < length <= size - file.tell() - _RECORD_TAIL:
                break
            try:
                event = Event.FromString(file.read(length))
            except DecodeError:
                break
            end = file.seek(_RECORD_TAIL, os.SEEK_CUR)
            if event.HasField("summary"):
                if event.step > steps:
                    break
                kept = end
    if not kept:
        path.unlink()
    elif kept < size:
        os.truncate(path, kept)
