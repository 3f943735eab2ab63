"""Training runs: their settings, the outer loop that all learners share, and the run folder."""

from typing import TYPE_CHECKING

from checkers_env.lazy_imports import lazy_attributes

if TYPE_CHECKING:
    from checkers_experiments.training.config import RunConfig
    from checkers_experiments.training.loop import RunResult, resume, train
    from checkers_experiments.training.presets import load_config
else:
    __getattr__, __dir__ = lazy_attributes(__name__)

__all__ = ["RunConfig", "RunResult", "load_config", "resume", "train"]
