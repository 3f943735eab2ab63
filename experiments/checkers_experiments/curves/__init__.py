"""Learning curves, from the metrics that runs have logged. Drawing them needs no torch."""

from checkers_experiments.curves.drawing import plot_runs
from checkers_experiments.curves.reading import RunLog, metric_names, read_runs

__all__ = ["RunLog", "metric_names", "plot_runs", "read_runs"]
