"""Benchmark suites, which train algorithms over several seeds and compare them in a report."""

from checkers_experiments.benchmark.running import run_shard, run_suite
from checkers_experiments.benchmark.suite import Suite, load_suite
from checkers_experiments.benchmark.summary import SuiteResult

__all__ = ["Suite", "SuiteResult", "load_suite", "run_shard", "run_suite"]
