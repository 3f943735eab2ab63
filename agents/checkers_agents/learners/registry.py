"""Learners by name: ours, and any that a user's Python file defines."""

import inspect
from pathlib import Path
from types import ModuleType
from typing import Any

from checkers_agents.learners.alphazero import AlphaZero
from checkers_agents.learners.base import Learner
from checkers_agents.learners.configs import LearnerConfig
from checkers_agents.learners.dqn import DQN
from checkers_agents.learners.imitation import Imitation
from checkers_agents.learners.klent import KLENT
from checkers_agents.learners.muzero import MuZero
from checkers_agents.learners.nnue import NNUE
from checkers_agents.learners.ppo import PPO
from checkers_agents.runtime.paths import full_path
from checkers_agents.runtime.user_code import imports_of, is_edited, run_file
from checkers_env.options import unknown_name

LEARNERS: dict[str, type[Learner]] = {
    "alphazero": AlphaZero,
    "ppo": PPO,
    "dqn": DQN,
    "klent": KLENT,
    "muzero": MuZero,
    "nnue": NNUE,
    "imitation": Imitation,
}

# Settings are checked many times for one run, so a file is run again only after an edit.
_loaded: dict[Path, ModuleType] = {}


def find_learner(name: str) -> type[Learner]:
    if name.endswith(".py"):
        return _learner_in(full_path(name))
    if name.lower() not in LEARNERS:
        raise ValueError(unknown_name("learner", name, LEARNERS))
    return LEARNERS[name.lower()]


def agent_maker(learner: type[Learner]) -> str | None:
    """The built-in learner whose `make_agent` this one has, or None if it has its own."""
    own = inspect.getattr_static(learner, "make_agent")
    sharing = (n for n, one in LEARNERS.items() if inspect.getattr_static(one, "make_agent") is own)
    return next(sharing, None)


def how_it_plays(learner: type[Learner], name: str) -> dict[str, Any]:
    """For a checkpoint's record, from which loading finds its player."""
    maker = agent_maker(learner) or name
    is_usual = maker in ("alphazero", "nnue")  # which the other entry and the network tell apart
    return {"uses_search": learner.uses_search} | ({} if is_usual else {"agent_maker": maker})


def forget_learner_files() -> None:
    """Each is run again when it is next named, with whatever else it reads."""
    _loaded.clear()


def _learner_in(path: Path) -> type[Learner]:
    if not path.is_file():
        raise FileNotFoundError(f"there is no learner file at {path}")
    if path not in _loaded or is_edited(imports_of(_loaded[path]).sources):
        _loaded[path] = run_file(path)
    module = _loaded[path]
    defined = {
        value
        for _, value in inspect.getmembers(module, inspect.isclass)
        if issubclass(value, Learner) and value.__module__ == module.__name__
    }
    found = [one for one in defined if not any(one in other.__mro__[1:] for other in defined)]
    if len(found) != 1:
        raise ValueError(f"{path} must define one subclass of Learner, not {len(found)}")
    learner = found[0]
    if not (inspect.isclass(learner.Config) and issubclass(learner.Config, LearnerConfig)):
        raise ValueError(f"in {path}, the learner's Config must be a subclass of LearnerConfig")
    steps = learner.collect is not Learner.collect and learner.loss is not Learner.loss
    if not steps and learner.iterate is Learner.iterate:
        raise ValueError(f"in {path}, the learner must define `collect` and `loss`, or `iterate`")
    if inspect.isfunction(inspect.getattr_static(learner, "make_agent")):
        raise ValueError(f"in {path}, `make_agent` must be a classmethod, since loading calls it")
    return learner
