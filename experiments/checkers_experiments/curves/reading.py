"""Finding runs, and reading their metrics."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from checkers_agents.runtime.paths import user_path
from checkers_env.engine.records import Array
from checkers_env.options import unknown_name
from checkers_env.text_files import FilePath, read_text
from checkers_experiments.checkpoints import SUPERSEDED
from checkers_experiments.user_text import printable

Unit = Literal["steps", "seconds", "evaluations", "iterations", "training_flops"]
UNITS: tuple[Unit, ...] = get_args(Unit)
_IN_EVERY_ROW = set(UNITS) - {"training_flops"}

MAX_LOG_LENGTH = 500_000_000  # characters

_LOG = "metrics.jsonl"


@dataclass(frozen=True)
class RunLog:
    name: str  # as much of its path as tells it from the others
    rows: list[dict[str, float]]  # one an iteration

    def curve(self, metric: str, x: Unit = "steps") -> tuple[Array, Array]:
        """What the run had spent at each iteration that logged `metric`, and the metric."""
        if any(x not in row for row in self.rows):
            raise ValueError(
                f"{printable(self.name)} began before {x} were counted; choose another x axis"
            )
        points = [(row[x], row[metric]) for row in self.rows if metric in row]
        spent, values = np.array(points, float).reshape(-1, 2).T
        return spent, values


def read_runs(paths: Iterable[FilePath] | FilePath) -> list[RunLog]:
    """Each path is a run folder, its metrics.jsonl, or a folder with runs somewhere below it."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    found = (log for path in given for log in _logs_in(user_path(path)))
    logs = list({log.resolve(): Path(os.path.abspath(log)) for log in found}.values())  # noqa: PTH100
    if not logs:
        raise ValueError("name at least one run folder")
    places = [log.parent if log.name == _LOG else log for log in logs]
    shared = os.path.commonpath([place.parent for place in places])
    return [
        RunLog(place.relative_to(shared).as_posix(), _read_rows(log))
        for place, log in zip(places, logs, strict=True)
    ]


def metric_names(runs: Sequence[RunLog]) -> list[str]:
    """In the order in which they were first logged. ValueError if there are none."""
    names = dict.fromkeys(name for run in runs for row in run.rows for name in row)
    if not (metrics := [name for name in names if name not in _IN_EVERY_ROW]):
        raise ValueError(f"{printable(runs[0].name)} has logged no metrics yet")
    return metrics


def matching_metrics(wanted: str, known: Sequence[str]) -> list[str]:
    """The metric of that name, or else all of which it is a part. A * stands for any text."""
    if wanted in known:
        return [wanted]
    if found := [name for name in known if fnmatchcase(name.lower(), f"*{wanted.lower()}*")]:
        return found
    raise ValueError(printable(unknown_name("metric", wanted, known)))


def _logs_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise FileNotFoundError(f"there is no run folder {path}")
    if (path / _LOG).is_file():
        return [path / _LOG]
    below = sorted(path.rglob(_LOG))
    if logs := [log for log in below if SUPERSEDED not in log.relative_to(path).parts]:
        return logs
    raise FileNotFoundError(f"{path} holds no run: there is no {_LOG} in it or below it")


def _read_rows(log: Path) -> list[dict[str, float]]:
    rows, lines = [], read_text(log, MAX_LOG_LENGTH).split("\n")
    for number, line in enumerate(lines, 1):
        if row := _parsed(line):
            rows.append(row)
        elif line.strip() and number < len(lines):  # a run may be writing its last line
            raise ValueError(f"{log}, line {number}: this is not a row of a run's metrics")
    return rows


def _parsed(line: str) -> dict[str, float] | None:
    try:
        row: Any = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(row, dict):
        return None
    numbers = {
        name: value
        for name, value in row.items()
        # One NaN or infinity would spoil the rest of a smoothed curve.
        if isinstance(value, int | float) and abs(value) <= sys.float_info.max
    }
    return numbers if numbers.keys() >= _IN_EVERY_ROW else None
