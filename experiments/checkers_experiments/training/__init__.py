"""Training runs: their settings, the outer loop that all learners share, and the run folder."""

from checkers_experiments.training.config import RunConfig
from checkers_experiments.training.loop import RunResult, resume, train
from checkers_experiments.training.presets import load_config

__all__ = ["RunConfig", "RunResult", "load_config", "resume", "train"]
