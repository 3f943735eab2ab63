"""Agents from Python files, which bring in any other library's model or an outside engine."""

import inspect
import os
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from checkers_agents.runtime.options import require_known
from checkers_agents.runtime.user_code import imports_of, run_file
from checkers_env import Board, Move
from checkers_env.options import Option, join_options
from checkers_env.playing.decision import checked_move
from checkers_env.playing.errors import AgentError, blamed
from checkers_env.playing.player import Player, declared_description


class FileAgent:
    """What a file's `make_agent(**options)` returned. Other attributes are that object's own.

    `loaded_as` is the file with its options, which errors name even if it has a `description`.
    """

    def __init__(self, path: Path, options: dict[str, Option], seed: int) -> None:
        if not path.is_file():
            raise FileNotFoundError(f"there is no agent file at {path}")
        self._source = path.resolve(), options, seed
        self.loaded_as = join_options(str(path), dict(sorted(options.items())))
        with blamed(self.loaded_as, "its import"):
            module = run_file(path.resolve())
        self._imports, make_agent = imports_of(module), getattr(module, "make_agent", None)
        if not callable(make_agent):
            raise AgentError(f"{path} must define make_agent(**options)")
        try:
            require_known(make_agent, str(path), options)
        except ValueError as error:
            raise AgentError(str(error)) from None
        with blamed(self.loaded_as, "make_agent"), self._imports.active():
            wants_seed = "seed" in inspect.signature(make_agent).parameters
            self._agent = make_agent(**({"seed": seed} | options if wants_seed else options))
            self.description = _own_description(self._agent) or self.loaded_as
        try:
            close = Player(self._agent).hook("close")
        except TypeError:
            raise AgentError(
                f"make_agent in {path} must return an object with choose(board), "
                f"not {type(self._agent).__name__}"
            ) from None
        if "seconds" in options:
            self.seconds = options["seconds"]
        if close:
            # It runs once, and at the latest when this agent is collected or the program ends.
            self.close = weakref.finalize(
                self, _call_in, os.getpid(), self._imports.active()(close)
            )

    @property
    def made_by_file(self) -> Any:
        return self._agent

    def choose(self, board: Board) -> Move | str:
        with blamed(self.loaded_as, board), self._imports.active():
            return checked_move(board, self._agent.choose(board.copy())) or "resign"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if not inspect.ismethod(value := getattr(self._agent, name)):
            return value
        method: Any = self._imports.active()(value)
        method.owner = self  # keeps the agent from being closed while the method is in use
        return method

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process cannot import the file's classes by name, so a copy loads it afresh.
        return (
            type(self),
            self._source,
            {"description": self.description, "loaded_as": self.loaded_as},
        )


def _own_description(agent: object) -> str:
    """Ignore a description inherited from our bots, so a modified bot is not taken for one."""
    for kind in type(agent).__mro__:
        if kind.__module__.startswith("checkers_agents"):
            return ""
        if "description" in vars(kind):
            break
    return declared_description(agent)


def _call_in(process: int, close: Callable[[], object]) -> None:
    """A forked child must not close what its parent still uses."""
    if os.getpid() == process:
        close()
