"""Throughput of every path, beside other libraries where they are installed."""

from checkers_experiments.speed.report import SpeedReport
from checkers_experiments.speed.suite import measure_speed

__all__ = ["SpeedReport", "measure_speed"]
