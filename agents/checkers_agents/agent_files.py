"""Agents from Python files, which bring in any other library's model or an outside engine."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from checkers_agents.user_code import locate, run_file
from checkers_env import Board, Move
from checkers_env.options import Option, join_options


class AgentError(ValueError):
    """An agent failed to load, raised an exception, or chose an illegal move."""


class FileAgent:
    """What a file's `make_agent(**options)` returned. Other attributes are that object's own."""

    def __init__(self, path: Path, options: dict[str, Option], seed: int) -> None:
        if not path.is_file():
            raise FileNotFoundError(f"there is no agent file at {path}")
        self._path = path.resolve()
        self._source = self._path, options, seed
        self.description = join_options(str(path), dict(sorted(options.items())))
        with self._blamed("could not be imported"):
            make_agent = getattr(run_file(self._path), "make_agent", None)
        if not callable(make_agent):
            raise AgentError(f"{path} must define make_agent(**options)")
        with self._blamed("failed in make_agent"):
            wants_seed = "seed" in inspect.signature(make_agent).parameters
            self._agent = make_agent(**({"seed": seed} | options if wants_seed else options))
        if not callable(getattr(self._agent, "choose", None)):
            raise AgentError(
                f"make_agent in {path} must return an object with choose(board), "
                f"not {type(self._agent).__name__}"
            )

    def choose(self, board: Board) -> Move:
        with self._blamed(f"failed in {board.fen()}"):
            return board.parse_move(self._agent.choose(board.copy()))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._agent, name)

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process cannot import the file's classes by name, so a copy loads it afresh.
        return type(self), self._source, {"description": self.description}

    @contextmanager
    def _blamed(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise AgentError(f"{self.description} {doing}{locate(error, self._path)}") from error
