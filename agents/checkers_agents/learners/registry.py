"""Learners by name: ours, and any that a user's Python file defines."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from checkers_agents.learners.alphazero import AlphaZero
from checkers_agents.learners.base import Learner, LearnerConfig
from checkers_agents.learners.dqn import Dqn
from checkers_agents.learners.ppo import Ppo
from checkers_agents.paths import full_path
from checkers_agents.user_code import locate, run_file
from checkers_env.options import unknown_name

LEARNERS: dict[str, type[Learner]] = {"alphazero": AlphaZero, "ppo": Ppo, "dqn": Dqn}


def find_learner(name: str) -> type[Learner]:
    if name.endswith(".py"):
        return _learner_in(full_path(name))
    if name.lower() not in LEARNERS:
        raise ValueError(unknown_name("learner", name, LEARNERS))
    return LEARNERS[name.lower()]


def forget_learner_files() -> None:
    """Each is read again when it is next named."""
    _learner_in.cache_clear()


@contextmanager
def blame_learner(name: str) -> Iterator[None]:
    """Turn a failure of a user's learner into a ValueError that names the line in their file."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if not name.endswith(".py"):
            raise
        path = full_path(name)
        raise ValueError(f"{path} failed{locate(error, path)}") from error


@cache
def _learner_in(path: Path) -> type[Learner]:
    if not path.is_file():
        raise FileNotFoundError(f"there is no learner file at {path}")
    try:
        module = run_file(path)
    except (Exception, SystemExit) as error:
        raise ValueError(f"{path} could not be imported{locate(error, path)}") from error
    found = [
        value
        for _, value in inspect.getmembers(module, inspect.isclass)
        if issubclass(value, Learner)
        and value.__module__ == module.__name__
        and not inspect.isabstract(value)
    ]
    if len(found) != 1:
        raise ValueError(f"{path} must define one Learner that has `iterate`, not {len(found)}")
    if not (inspect.isclass(found[0].Config) and issubclass(found[0].Config, LearnerConfig)):
        raise ValueError(f"in {path}, the learner's Config must be a subclass of LearnerConfig")
    return found[0]
