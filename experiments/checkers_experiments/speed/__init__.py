"""Throughput of every path, beside other libraries where they are installed."""

from checkers_experiments.speed.results import SpeedReport
from checkers_experiments.speed.suite import MEASURES, measure_speed

__all__ = ["MEASURES", "SpeedReport", "measure_speed"]
