"""The engine's side of the conversation."""

import sys
from collections.abc import Callable, Iterable
from importlib.metadata import version
from itertools import takewhile
from queue import SimpleQueue
from threading import Event, Lock, Thread

from checkers_agents.hub.protocol import (
    Message,
    line_of,
    move_text,
    parse,
    read_move,
    read_position,
)
from checkers_agents.hub.variants import hub_names, rules_named
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.players.spec import AgentSpec
from checkers_agents.runtime.user_code import user_traceback
from checkers_env import VARIANTS, Board, Rules, variant_name
from checkers_env.games import new_ids
from checkers_env.playing.decision import Limits
from checkers_env.playing.player import Player
from checkers_env.playing.time_limits import agent_time
from checkers_experiments.hub_engine.thinking import limits_of, think

_SECONDS_TO_QUIT = 3

Arguments = dict[str, str]


class Session:
    """The agent stays on the caller's thread. Another reads, and so hears `ping` and `stop`.

    Args:
        rules: Those that it starts with. If they are derived, it plays no others.
        write: Sends one line.
    """

    def __init__(
        self, player: Player, spec: AgentSpec, rules: Rules, write: Callable[[str], object]
    ) -> None:
        self._player, self._write = player, write
        self._is_ours = spec.kind not in ("file", "hub")
        self._follows_levels = self._is_ours and not spec.has_budget
        self._rules = rules
        self._only_rules = None if rules in VARIANTS.values() else rules
        self._refusal: str | None = None  # of the variant that the other program asked for last
        self._limits: Arguments = {}
        self._has_new_limits = False  # since the last `go`
        self._board: Board | None = Board(rules)
        self._last_seen: Board | None = None  # of the game that the agent has been told of
        self._requests: SimpleQueue[Message | None] = SimpleQueue()
        self._stops = 0  # received, but not yet taken from the queue
        self._lock, self._done, self._stop = Lock(), Event(), Event()
        self._game_id = new_ids(1)

    def serve(self, lines: Iterable[str], give_up: Callable[[], object]) -> None:
        """Until `quit`, or the end of the input. If the agent hangs then, `give_up` is called."""
        commands = {
            "hub": self._introduce,
            "set-param": self._set_parameter,
            "init": self._initialize,
            "new-game": self._end_game,
            "pos": self._set_position,
            "level": self._set_level,
            "go": self._go,
            "stop": lambda _: self._count_stops(-1),
        }
        Thread(target=self._listen, args=(lines, give_up), daemon=True).start()
        try:
            for command, arguments in iter(self._requests.get, None):
                if command in commands:  # the protocol asks that others be ignored
                    self._answering_errors(commands[command], arguments)
            self._answering_errors(self._end_game, {})
        finally:
            self._done.set()

    def _listen(self, lines: Iterable[str], give_up: Callable[[], object]) -> None:
        for message in takewhile(lambda heard: heard.command != "quit", map(parse, lines)):
            if message.command == "ping":
                self._say("pong")
            self._count_stops(message.command == "stop")
            self._requests.put(message)
        self._count_stops(1)
        self._requests.put(None)
        deadline = agent_time() + _SECONDS_TO_QUIT  # this clock lets a compile finish and be cached
        while not self._done.wait(0.1):
            if agent_time() > deadline:
                give_up()
                return

    def _count_stops(self, change: int) -> None:
        with self._lock:
            self._stops += change
            (self._stop.set if self._stops > 0 else self._stop.clear)()

    def _introduce(self, _arguments: Arguments) -> None:
        self._say("id", name="checkers-env", version=version("checkers-env"))
        playable = filter(self._plays, [self._rules, *VARIANTS.values(), rules_named("losing")])
        names = list(dict.fromkeys(name for rules in playable for name in hub_names(rules)))
        self._say("param", name="variant", value=names[0], type="enum", values=" ".join(names))
        self._say("wait")

    def _plays(self, rules: Rules) -> bool:
        try:
            self._require_playable(rules)
        except ValueError:
            return False
        return True

    def _require_playable(self, rules: Rules) -> None:
        if self._only_rules and rules != self._only_rules:
            own, asked = variant_name(self._only_rules), variant_name(rules)
            raise ValueError(f"this engine was started for {own}, and cannot play {asked}")
        rules_for([self._player.profile], rules)

    def _set_parameter(self, arguments: Arguments) -> None:
        if arguments.get("name") != "variant":
            return
        try:
            self._require_playable(rules := rules_named(arguments.get("value", "")))
        except ValueError as error:
            self._refusal = str(error)  # clients go on after an error, and must get no move
            raise
        if rules != self._rules:
            self._end_game({})
        self._rules, self._board, self._refusal = rules, Board(rules), None

    def _initialize(self, _arguments: Arguments) -> None:
        """Warm up a built-in agent, so that it does not compile kernels on the game clock."""
        try:
            if self._is_ours:
                think(self._player, Board(self._rules), Limits(nodes=1), new_ids(1))
        finally:
            self._say("ready")

    def _end_game(self, _arguments: Arguments) -> None:
        board, self._last_seen = self._last_seen, None
        if board:
            self._game_id = new_ids(1)
            self._player.end_games()
            self._player.end_game(board)

    def _set_position(self, arguments: Arguments) -> None:
        self._board = None  # after a bad position, `go` must not search the one before it
        if self._refusal:
            raise ValueError(self._refusal)
        if "pos" in arguments:
            board = read_position(self._rules, arguments["pos"])
        else:
            board = Board(self._rules)
        for text in arguments.get("moves", "").split():
            board.push(read_move(board, text))
        self._board = board

    def _set_level(self, arguments: Arguments) -> None:
        """As in Scan, the lines before one search add up. They hold until the next `level`."""
        self._limits = self._limits | arguments if self._has_new_limits else arguments
        self._has_new_limits = True
        limits_of(self._limits)  # to report a bad number at once

    def _go(self, arguments: Arguments) -> None:
        """Every `go` gets its `done`, so that the other program does not wait for ever."""
        self._has_new_limits = False
        if not self._answering_errors(self._move, arguments):
            self._say("done")

    def _move(self, _arguments: Arguments) -> None:
        if self._refusal:
            raise ValueError(self._refusal)
        if (board := self._board) is None or not board.legal_moves():
            raise ValueError("there is no position with a legal move to search")
        if self._last_seen is None:
            self._player.start_game(board)
        self._last_seen = board
        limits = limits_of(self._limits)._replace(stop=self._stop) if self._follows_levels else None
        if not limits and self._is_ours and self._player.budget_seconds:
            limits = Limits(stop=self._stop)
        move, info = think(self._player, board, limits, self._game_id)
        self._say("info", **info)
        self._say("done", move=move_text(move))

    def _answering_errors(self, work: Callable[[Arguments], None], arguments: Arguments) -> bool:
        try:
            work(arguments)
        except ValueError as error:
            sys.stderr.write(user_traceback(error))
            self._say("error", message=error)
            return False
        return True

    def _say(self, command: str, **arguments: object) -> None:
        with self._lock:
            self._write(line_of(command, **arguments))
