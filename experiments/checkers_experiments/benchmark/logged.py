"""The metrics that a suite's runs logged, resampled at points that all seeds share."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from checkers_experiments.benchmark.plan import Run
from checkers_experiments.benchmark.rows import Row
from checkers_experiments.benchmark.suite import Suite
from checkers_experiments.benchmark.summary import identity, mean_spending
from checkers_experiments.curves.reading import RunLog, matching_metrics, metric_names, read_runs
from checkers_experiments.training.budgets import spent_share

POINTS = 25
MAX_METRICS = 24


def logged_points(suite: Suite, out: Path, runs: Sequence[Run]) -> tuple[list[Row], list[str]]:
    """A row for each run, metric and point, and notes on any metrics that were not drawn."""
    if not (suite.evaluation.metrics and runs):
        return [], []
    logs = [read_runs(out / run.folder)[0] for run in runs]
    known, names, notes = metric_names(logs), [], []
    for wanted in suite.evaluation.metrics:
        try:
            names += matching_metrics(wanted, known)
        except ValueError as error:  # not fatal, since it only appears after training
            notes.append(f"No curve was drawn for an {error}")
    if len(names := list(dict.fromkeys(names))) > MAX_METRICS:
        notes.append(f"Only the first {MAX_METRICS} of {len(names)} metrics were drawn.")
    rows = [
        identity(run) | point
        for name in names[:MAX_METRICS]
        for run, log in zip(runs, logs, strict=True)
        for point in _points(run, log, name)
    ]
    return rows, notes


def _points(run: Run, log: RunLog, metric: str) -> Iterator[Row]:
    """Point n is the mean over the iterations that ended in the n-th part of the budget."""
    shares: dict[int, list[dict[str, float]]] = {}
    for row in log.rows:
        if metric in row:
            point = min(math.ceil(spent_share(row, run.budget) * POINTS), POINTS)
            shares.setdefault(point, []).append(row)
    for point, rows in shares.items():
        spent = mean_spending(rows)
        value = fmean(row[metric] for row in rows)
        yield {"metric": metric, "point": point} | spent | {"value": value}
