"""Learning curves, from the metrics that runs have logged. Drawing them needs no torch."""

from checkers_experiments.curves.drawing import plot_runs

__all__ = ["plot_runs"]
