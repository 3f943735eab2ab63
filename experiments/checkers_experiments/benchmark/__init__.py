"""Suites: algorithms trained over several seeds, measured alike, and compared in a report."""

from checkers_experiments.benchmark.running import run_shard, run_suite
from checkers_experiments.benchmark.suite import Suite, load_suite
from checkers_experiments.benchmark.summary import SuiteResult

__all__ = ["Suite", "SuiteResult", "load_suite", "run_shard", "run_suite"]
