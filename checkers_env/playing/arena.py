"""The game loop. Every game between players is played here, many at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np

from checkers_env.board import Board
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import kernel
from checkers_env.engine.encoding import hop_of
from checkers_env.engine.game import FORFEITED, ONGOING, RESIGNED, STOPPED, hops_of, play
from checkers_env.engine.hops import NO_HOP
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array, Float32, Int8, Int16, dtype_of
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.games import Games, illegal_action, new_ids
from checkers_env.moves import Move
from checkers_env.playing.decision import RESIGN, Limits
from checkers_env.playing.player import Boards, Player, Reply
from checkers_env.rules import Rules

_ALL_LEGAL = -1
_FIRST_LOG_LENGTH = 32


class LoggedHop:
    action: Int16
    player: Int8
    seconds: Float32  # NaN if the agent was not asked
    cpu_seconds: Float32


LOGGED_HOP = dtype_of(LoggedHop)


class Arena(Games):
    """Games in play. `rows` are arrays of their indices.

    An arena that is made from boards logs every hop, and builds boards from the log on request. At
    the end of a `with` block, the players are told that all the games have ended.

    Attributes:
        answers: (games, seats, 2): how many answers each seat gave, and how many were illegal.
    """

    def __init__(self, rules: Rules, records: Array, ids: Array | None = None) -> None:
        super().__init__(rules, records, ids)
        self.searches: dict[int, dict[int, dict[str, float]]] = {}  # by row, then by hop
        self.answers = np.zeros((len(records), 2, 2), np.int64)
        self._log = np.empty((len(records), 0), LOGGED_HOP)
        self._room = 0  # hops that any game's log can still take
        self._openings: Sequence[Board] = ()
        self._boards: dict[int, tuple[Board, int]] = {}  # with the logged hops that each has
        self._stateful: list[Player] = []

    @classmethod
    def from_boards(cls, boards: Iterable[Board]) -> Self:
        arena = super().from_boards(boards := list(boards))
        arena._openings = boards
        arena.records["steps"] = 0  # which index the log
        return arena

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> None:
        if kind is None:
            self.end_games()
        elif not issubclass(kind, KeyboardInterrupt | SystemExit):
            with suppress(Exception):  # an error here would hide the original one
                self.end_games()

    def turns(self, players: Sequence[Player], seats: Array) -> Iterator[Array]:
        """Play the games out. After each player's turn, it yields the rows in which it moved.

        `seats` is (games, 2), and holds indices into `players`. The caller may `stop` games.
        """
        number = idle = 0
        while idle < len(players):
            rows = np.empty(len(self), np.int64)
            rows = rows[: _list_due(self.records, seats, number, rows)]
            if len(rows):
                self.play_turn(players[number], rows)
                yield rows
            number, idle = (number + 1) % len(players), 0 if len(rows) else idle + 1

    def play_turn(self, player: Player, rows: Array) -> None:
        while len(rows):
            self.play_hop(player, rows)
            rows = self.jumping(rows)

    def jumping(self, rows: Array) -> Array:
        """The rows in which a multi-jump is still under way."""
        rows = rows.copy()
        return rows[: _keep_jumping(self.records, rows)]

    def play_hop(
        self,
        player: Player,
        rows: Array,
        limits: Limits | None = None,
        boards: Boards | None = None,
    ) -> Reply:
        """Ask the player about all these games at once, and play its actions."""
        self.admit(player)
        reply = player.decide(self, limits, rows, boards)
        self.apply(player, rows, reply)
        return reply

    def admit(self, player: Player) -> None:
        """Note a player that is about to be asked, so that it hears when its games end."""
        if player.keeps_state and player not in self._stateful:
            self._stateful.append(player)

    def apply(self, player: Player, rows: Array, reply: Reply) -> None:
        """Play the reply. A resignation, or an illegal action that forfeits, ends its game."""
        if self._openings:
            self._prepare_log(rows, reply)
        for index, retries in reply.retries.items():  # each followed an illegal answer
            self.answers[rows[index], self.records["player"][rows[index]]] += retries
        actions, rule_masks = reply.actions, rule_masks_array(self.rules)
        filled = self._log, self.answers
        at = _play(rule_masks, self.records, rows, actions, reply.seconds, player.forfeits, *filled)
        if at != _ALL_LEGAL:
            row = int(rows[at])
            error = illegal_action(Cpu(), self.rules, self.records, row, actions[at], "in its game")
            player.refuse(error, self.fen(row))

    def over(self, rows: Array) -> Array:
        """Whether each of these games has ended."""
        return self.records["verdict"][rows] != ONGOING

    def stop(self, rows: Array) -> None:
        """End these games with no winner."""
        self.records["verdict"][rows] = STOPPED

    def reopened(self) -> Array:
        """Clear any draws by rule and return all rows. On a `Board`, play may go on after one."""
        self.records["verdict"] = ONGOING
        return np.arange(len(self))

    def end_games(self, rows: Array | slice = slice(None)) -> None:
        """Tell the players that keep state that these games are over."""
        for player in self._stateful:
            player.end_games(self.ids[rows].tolist())

    def renew(self, rows: Array) -> None:
        """End the games in these rows, and give the rows fresh ids for their next games."""
        self.end_games(rows)
        self.ids[rows] = new_ids(len(rows))
        self._stateful = [player for player in self._stateful if player.open_games]

    def log(self, row: int) -> Array:
        """A `LoggedHop` for each hop that has been played in this game."""
        return self._log[row, : self.records["steps"][row]].copy()

    def board(self, index: int) -> Board:
        """The game as a `Board`, with any logged moves. It is cached, so do not modify it."""
        if not self._openings:
            return super().board(index)
        board, hops = self._boards.get(index) or (self._openings[index].copy(), 0)
        self._boards[index] = board, hops + board.replay(self.log(index)["action"][hops:])
        return board

    def last_move(self, row: int) -> Move | None:
        """The move that was just played, or None after a resignation or a forfeit."""
        return None if self.records["verdict"][row] >= RESIGNED else self.board(row).moves[-1]

    def _prepare_log(self, rows: Array, reply: Reply) -> None:
        steps = self.records["steps"]
        for index, search in reply.searches.items():
            if search:
                self.searches.setdefault(int(rows[index]), {})[int(steps[rows[index]])] = search
        if not self._room:
            longest, old = int(steps.max()), self._log
            self._log = np.empty((len(self), 2 * longest + _FIRST_LOG_LENGTH), LOGGED_HOP)
            self._log.view(np.uint8)[:, : longest * old.itemsize] = old[:, :longest].view(np.uint8)
            self._room = self._log.shape[1] - longest
        self._room -= 1


def moves_of(player: Player, boards: Sequence[Board]) -> list[Move | None]:
    """The player's move on each board, or None where it resigns or forfeits."""
    with Arena.from_boards(boards) as arena:
        arena.admit(player)
        player.join_games(arena.ids, boards)
        arena.play_turn(player, arena.reopened())
        return [arena.last_move(row) for row in range(len(boards))]


@kernel
def _list_due(games: Array, seats: Array, player: int, rows: Array) -> int:
    count = 0
    for row in range(len(games)):
        rows[count] = row
        count += (games[row].verdict == ONGOING) & (seats[row, games[row].player] == player)
    return count


@kernel
def _keep_jumping(games: Array, rows: Array) -> int:
    count = 0
    for row in rows:
        rows[count] = row
        count += (games[row].verdict < STOPPED) & (games[row].jumper != 0)
    return count


@kernel
def _play(
    rule_masks: Array,
    games: Array,
    rows: Array,
    actions: Array,
    seconds: Array,
    forfeits: bool,
    log: Array,
    answers: Array,
) -> int:
    """Play the actions. Unless `forfeits` is set, stop at an illegal one and return its index."""
    rules = rule_masks[0]
    for index in range(len(rows)):
        game, action = games[rows[index]], actions[index]
        hop = hop_of(rules, load_position(game), hops_of(game), action)
        answers[rows[index], game.player, 0] += not np.isnan(seconds[index, 0])
        if hop == NO_HOP:
            if action != RESIGN and not forfeits:
                return index
            game.verdict = RESIGNED if action == RESIGN else FORFEITED
            answers[rows[index], game.player, 1] += action != RESIGN
            continue
        if game.steps < log.shape[1]:
            entry = log[rows[index], game.steps]
            entry.action, entry.player = action, game.player
            entry.seconds, entry.cpu_seconds = seconds[index, 0], seconds[index, 1]
        play(rules, game, hop)
    return _ALL_LEGAL
