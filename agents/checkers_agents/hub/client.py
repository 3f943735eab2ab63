"""An outside engine as an agent."""

import math
import os
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from checkers_agents.hub.parameters import Declared, aids_among, checked_settings, variant_setting
from checkers_agents.hub.process import EngineProcess
from checkers_agents.hub.protocol import line_of, move_text, position_text, read_move
from checkers_agents.runtime.checks import checked_seconds
from checkers_agents.runtime.command_lines import split_command
from checkers_agents.runtime.paths import user_path
from checkers_env import Board, Move, Rules
from checkers_env.options import Option, join_options, whole_number
from checkers_env.playing.errors import AgentError
from checkers_env.playing.time_limits import clock_stopped

NAME = "hub"

_DEFAULT_SECONDS, _MAX_SECONDS = 0.1, 86_400
_PATIENCE = 300  # seconds, beyond twice its budget


class HubAgent:
    """Starts the engine at its first move, and again after a failure or `close`.

    Args:
        command: The program and its arguments, split into words. No shell ever sees it.
        depth, nodes, seconds: The budget for a move. By default 0.1 seconds.
        cwd: The engine's working directory. By default the program's folder, if a path names it.
        timeout: The most seconds for any answer.
        parameters: The engine's own, such as `book=False`. An underscore stands for a dash.

    Attributes:
        last_search: Any of "score", "depth" and "nodes" as its `info` lines last gave them for its
            latest move. The score is in men, from the mover's side.
    """

    def __init__(
        self,
        command: str | None = None,
        *,
        depth: int | None = None,
        nodes: int | None = None,
        seconds: float | None = None,
        cwd: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        **parameters: Option,
    ) -> None:
        self._words, self._folder = _invocation(command, cwd)
        if depth is None and nodes is None and seconds is None:
            seconds = _DEFAULT_SECONDS
        given: dict[str, Any] = {"depth": depth, "nodes": nodes, "seconds": seconds}
        budget = {name: _checked(name, value) for name, value in given.items() if value is not None}
        self._level = line_of(
            "level", **{k.replace("seconds", "move_time"): v for k, v in budget.items()}
        )
        timeout = _PATIENCE + 2 * budget.get("seconds", 0) if timeout is None else timeout
        self._timeout = checked_seconds("hub: timeout", timeout, 10 * _MAX_SECONDS)
        self._parameters = parameters
        self._aids: tuple[str, ...] | None = None
        self.seconds, self._cpu_time = budget.get("seconds"), 0.0
        self.last_search: dict[str, float] = {}
        self.description = join_options(NAME, {"command": str(command), **budget, **parameters})
        self._running: tuple[EngineProcess, Rules, weakref.finalize[Any, Any]] | None = None

    @property
    def aids(self) -> tuple[str, ...]:
        """Its book and bitbases. An engine that has not played yet is started to ask for them."""
        if self._aids is None:
            with self._conversation("at its start"), clock_stopped():
                engine = EngineProcess(self._words, self._folder)
                try:
                    self._introduce(engine)
                finally:
                    engine.end(politely=True)
        return self._aids or ()

    def start_game(self, board: Board) -> None:
        if self._running and self._running[0].is_ours:
            with self._conversation(f"at the start of the game {board.fen()}"), clock_stopped():
                self._new_game(self._running[0])

    def choose(self, board: Board) -> Move:
        self.last_search = {}
        with self._conversation("at its start"), clock_stopped():  # loading is not thinking
            engine = self._engine_for(board.rules)
        with self._conversation(f"in {board.fen()}"):
            cpu_before = engine.cpu_time()
            # `pos` resets Scan's level.
            engine.send(_position_line(board), self._level, "go think")
            for command, arguments in engine.answers("done", self._timeout):
                if command == "info":
                    self.last_search |= _search_figures(arguments)
            self._cpu_time += max(engine.cpu_time() - cpu_before, 0)
            return read_move(board, arguments.get("move", ""))

    def cpu_time(self) -> float:
        """The CPU seconds that the engine has spent on its moves."""
        return self._cpu_time

    def close(self) -> None:
        self._end(politely=True)

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts an engine of its own."""
        return vars(self) | {"_running": None}

    @contextmanager
    def _conversation(self, place: str) -> Iterator[None]:
        """A failure ends the engine, since a late answer would be taken for the next one."""
        try:
            yield
        except BaseException as error:
            self._end(politely=False)
            if isinstance(error, ValueError | OSError) and not isinstance(error, AgentError):
                raise AgentError(f"{self.description}: {error} ({place})") from error
            raise

    def _end(self, politely: bool) -> None:
        if self._running:
            (engine, _, finalizer), self._running = self._running, None
            finalizer.detach()
            engine.end(politely)

    def _engine_for(self, rules: Rules) -> EngineProcess:
        if self._running and self._running[0].is_ours and self._running[1] == rules:
            return self._running[0]
        self.close()
        engine = EngineProcess(self._words, self._folder)
        self._running = engine, rules, weakref.finalize(self, engine.end, politely=True)
        declared, settings = self._introduce(engine)
        if "variant" in declared and "variant" not in settings:
            settings["variant"] = variant_setting(declared["variant"], rules)
        for name, value in settings.items():
            engine.send(line_of("set-param", name=name, value=value))
        engine.send("init")
        engine.wait_for("ready", self._timeout)
        engine.note_family()
        self._new_game(engine)
        return engine

    def _introduce(self, engine: EngineProcess) -> tuple[Declared, dict[str, str]]:
        """The engine's parameters, and the values that the user gave them."""
        engine.send("hub")
        said = engine.answers("wait", self._timeout)
        declared = {m.arguments.get("name", ""): m.arguments for m in said if m.command == "param"}
        settings = checked_settings(declared, self._parameters)
        self._aids = aids_among(declared, settings)
        return declared, settings

    def _new_game(self, engine: EngineProcess) -> None:
        """Clearing a large table takes a while, which must not count as the first move's time."""
        engine.send("new-game", "ping")
        engine.wait_for("pong", self._timeout)


def _search_figures(info: dict[str, str]) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, kind in (("score", float), ("depth", int), ("nodes", int)):
        with suppress(KeyError, ValueError, OverflowError):  # an engine may give any of them
            if math.isfinite(number := kind(info[name])):
                figures[name] = number
    return figures


def _checked(name: str, value: Any) -> Any:
    if name == "seconds":
        return checked_seconds("hub: seconds", value, _MAX_SECONDS)
    return whole_number(f"hub: {name}", value, 1, 2**62)


def _invocation(command: object, cwd: object) -> tuple[list[str], Path | None]:
    """Scan finds its data only in its working directory, so that is the program's folder.

    A program that is given a file of this folder, as an interpreter is, stays here.
    """
    try:
        program, *words = split_command(str(command or ""))
    except ValueError:
        raise ValueError(
            f"hub needs a command, as in hub:command=./scan hub, not {command!r}"
        ) from None
    if not (found := shutil.which(os.path.expanduser(program))):  # noqa: PTH111, which keeps a ./
        raise FileNotFoundError(f"hub: there is no program {program!r} that can be run")
    path, is_named_by_path = Path(found).absolute(), Path(program).name != program
    here = [word for word in words if os.path.isfile(word.partition(":")[0])]  # noqa: PTH113
    folder = path.parent if is_named_by_path and all(map(os.path.isabs, here)) else None
    if cwd is not None and not (folder := user_path(str(cwd))).is_dir():
        raise FileNotFoundError(f"hub: there is no folder {folder}")
    return [str(path), *words], folder


def _position_line(board: Board) -> str:
    """With the moves since the last that cannot be undone, so that the engine sees repetitions."""
    earlier, count = board.copy(), min(int(board.record["reversible"][0]), len(board.moves))
    moves = [move_text(earlier.pop()) for _ in range(count)][::-1]
    return line_of("pos", pos=position_text(earlier)) + f' moves="{" ".join(moves)}"' * bool(moves)
