"""Learners by name."""

from checkers_agents.learners.alphazero import AlphaZero
from checkers_agents.learners.base import Learner
from checkers_env.options import unknown_name

LEARNERS: dict[str, type[Learner]] = {"alphazero": AlphaZero}


def find_learner(name: str) -> type[Learner]:
    if name.lower() not in LEARNERS:
        raise ValueError(unknown_name("learner", name, LEARNERS))
    return LEARNERS[name.lower()]
