"""Playing the games of a match: seating, early stopping, and the record of each game."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from checkers_agents import Tablebase
from checkers_agents.tablebases.tablebase import piece_counts
from checkers_env import Board, Move, Outcome, Rules
from checkers_env.engine.records import Array
from checkers_env.options import whole_number
from checkers_env.outcome import outcome_by_rule
from checkers_env.playing.arena import Arena
from checkers_env.playing.player import Player
from checkers_env.rules import Color, opposite

_ENDLESS_RULES_CAP = 600  # plies, for rules with no ply limit of their own
_MAX_CAP = 1_000_000_000
_GAMES_AT_ONCE = 512  # changing it changes seeded results, since bots' rngs depend on call order


class Fixture(NamedTuple):
    """A game to play. `a` has `color`, and `b` the other."""

    opening: Board
    a: Player
    b: Player
    color: Color


@dataclass(frozen=True)
class PlayedGame:
    """One finished game of a match between agents A and B.

    Attributes:
        number: The game's index among the games that were played together, counting from 0.
        opening: The board from which the game started.
        actions: The actions that were played after the opening.
        outcome: How the game ended, or None if it was stopped early and scored as a draw.
        black: The description of the agent that played Black.
        white: The description of the agent that played White.
        color: The colour that A played.
        adjudicated: Whether the endgame tables stopped the game as a draw.
        log: A structured array with the `action`, `player`, `seconds` and `cpu_seconds` of each
            action.
        searches: The search statistics that the agents reported, by index into `actions`.
        answers: For each player, the number of answers that it gave and how many were illegal.
    """

    number: int
    opening: Board
    actions: tuple[int, ...]
    outcome: Outcome | None
    black: str
    white: str
    color: Color
    adjudicated: bool
    log: Array = field(compare=False, repr=False)
    searches: dict[int, dict[str, float]] = field(compare=False, repr=False)
    answers: Array = field(compare=False, repr=False)

    @property
    def score(self) -> float:
        """A's score, which is 1 for a win, 0.5 for a draw and 0 for a loss."""
        if self.outcome is None or self.outcome.winner is None:
            return 0.5
        return float(self.outcome.winner == self.color)

    @property
    def ending(self) -> str:
        """The outcome's `reason`, or "adjudicated" or "capped" if the game was stopped."""
        if self.outcome:
            return self.outcome.reason
        return "adjudicated" if self.adjudicated else "capped"

    @cached_property
    def moves(self) -> tuple[Move, ...]:
        """The moves that were played after the opening."""
        return self.board().moves[len(self.opening.moves) :]

    @property
    def seconds(self) -> tuple[float, ...]:
        """The wall time of each of `moves`. It is 0 where the agent was not asked."""
        turns = np.cumsum(np.diff(self.log["player"], prepend=-1) != 0) - 1
        return tuple(
            np.bincount(turns, np.nan_to_num(self.log["seconds"]))[: len(self.moves)].tolist()
        )

    def board(self) -> Board:
        """Return a board at the final position, whose history includes the opening's moves."""
        board = self.opening.copy()
        board.replay(self.actions)
        if self.outcome and self.outcome.winner and self.ending in ("resignation", "forfeit"):
            board.resign(opposite(self.outcome.winner))
        return board


def ply_cap(rules: Rules, max_plies: int | None) -> int | None:
    """The plies after its opening at which a game is stopped."""
    if max_plies is None:
        return _ENDLESS_RULES_CAP if rules.ply_limit is None else None
    return whole_number("max_plies", max_plies, 1, _MAX_CAP)


def play_games(
    fixtures: Sequence[Fixture], cap: int | None, referee: Tablebase | None = None
) -> Iterator[PlayedGame]:
    """Each game as soon as it ends. A `referee` stops those that neither side can win."""
    players = {player for game in fixtures for player in (game.a, game.b)}
    size = 1 if any(player.one_game_at_a_time for player in players) else _GAMES_AT_ONCE
    for first in range(0, len(fixtures), size):
        yield from _play_together(fixtures[first : first + size], first, cap, referee)


def _play_together(
    fixtures: Sequence[Fixture], first: int, cap: int | None, referee: Tablebase | None
) -> Iterator[PlayedGame]:
    players = list(dict.fromkeys(player for game in fixtures for player in (game.a, game.b)))
    colors, numbers = fixtures[0].opening.rules.colors, {p: n for n, p in enumerate(players)}
    seats = np.array(
        [
            (numbers[a], numbers[b]) if color == colors[0] else (numbers[b], numbers[a])
            for _, a, b, color in fixtures
        ]
    )
    names = [player.profile.description for player in players]
    plies, adjudicated = np.zeros(len(fixtures), np.int64), np.zeros(len(fixtures), bool)

    def finished(rows: Array) -> Iterator[PlayedGame]:
        """Those of the rows that have ended, or that are to be stopped now."""
        if referee:
            adjudicated[drawn := _dead_draws(referee, arena, rows[~arena.over(rows)])] = True
            arena.stop(drawn)
        if cap:
            arena.stop(rows[(plies[rows] == cap) & ~arena.over(rows)])
            plies[rows] += 1
        arena.end_games(rows := rows[arena.over(rows)])
        for row in rows.tolist():
            log, by_color = arena.log(row), dict(zip(colors, seats[row].tolist(), strict=True))
            yield PlayedGame(
                first + row,
                fixtures[row].opening,
                tuple(log["action"].tolist()),
                outcome_by_rule(arena.rules, arena.records[row : row + 1]),
                names[by_color["black"]],
                names[by_color["white"]],
                fixtures[row].color,
                bool(adjudicated[row]),
                log,
                arena.searches.get(row, {}),
                arena.answers[row],
            )

    with Arena.from_boards(game.opening for game in fixtures) as arena:
        yield from finished(np.arange(len(arena)))
        told = players if len(arena) == 1 and not arena.finished[0] else []
        for player in told:
            player.start_game(fixtures[0].opening)
        for rows in arena.turns(players, seats):
            yield from (last := list(finished(rows)))
        for player in told:
            player.end_game(last[0].board())


def _dead_draws(referee: Tablebase, arena: Arena, rows: Array) -> Array:
    """The rows that the tables call drawn. Wins are played out, as a draw rule may apply."""
    rows = rows[piece_counts(arena.select(rows)) <= referee.pieces]
    return rows[referee.probe_batch(arena.select(rows)).values == 0]
