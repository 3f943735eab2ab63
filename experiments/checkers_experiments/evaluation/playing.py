"""Plays many games side by side, asking each agent for all of its moves at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from checkers_agents import AgentError, Tablebase, describe
from checkers_env import Agent, Board, Move, Outcome, Rules, choose_moves
from checkers_env.rules import Color

ENDLESS_RULES_CAP = 600  # plies, for rules with no ply limit of their own

_GAMES_AT_ONCE = 512  # a board in play keeps about 2 kB a ply


class Fixture(NamedTuple):
    """A game to play. `a` has `color`, and `b` the other."""

    opening: Board
    a: Agent
    b: Agent
    color: Color


@dataclass(frozen=True)
class PlayedGame:
    """A finished game. `moves` follow those of the opening."""

    number: int  # its place among the games played together, from 0
    opening: Board
    moves: tuple[Move, ...]
    outcome: Outcome | None  # None if it was stopped, which scores as a draw
    black: str
    white: str
    color: Color  # A's
    adjudicated: bool = False  # stopped by the tables, and not by the cap on plies

    @property
    def score(self) -> float:
        """A's: 1, 0.5 or 0."""
        if self.outcome is None or self.outcome.winner is None:
            return 0.5
        return float(self.outcome.winner == self.color)

    def board(self) -> Board:
        """The final position, with every move from the opening's first."""
        board = self.opening.copy()
        for move in self.moves:
            board.push(move)
        return board


def ply_cap(rules: Rules, max_plies: int | None) -> int | None:
    """The plies after its opening at which a game is stopped."""
    if max_plies is None:
        return ENDLESS_RULES_CAP if rules.ply_limit is None else None
    if max_plies < 1:
        raise ValueError(f"max_plies must be at least 1, not {max_plies}")
    return max_plies


def play_games(
    fixtures: Sequence[Fixture], cap: int | None, referee: Tablebase | None = None
) -> Iterator[PlayedGame]:
    """Each game as soon as it ends. A `referee` stops those that neither side can win."""
    for first in range(0, len(fixtures), _GAMES_AT_ONCE):
        wave = dict(enumerate(fixtures[first : first + _GAMES_AT_ONCE], first))
        boards = {index: fixture.opening.copy() for index, fixture in wave.items()}
        agents = {id(agent): agent for game in wave.values() for agent in (game.a, game.b)}
        while boards:
            for agent in agents.values():
                due = [i for i, board in boards.items() if _mover(wave[i], board) is agent]
                for index, move in zip(due, ask(agent, [boards[i] for i in due]), strict=True):
                    board = boards[index]
                    board.push(move)
                    plies = len(board.moves) - len(wave[index].opening.moves)
                    adjudicated = referee is not None and _is_dead_draw(referee, board)
                    if board.outcome() or adjudicated or plies == cap:
                        yield _finish(index, wave[index], boards.pop(index), adjudicated)


def _is_dead_draw(referee: Tablebase, board: Board) -> bool:
    """A table's win is played out, since the count of moves may yet turn it into a draw."""
    return referee.covers(board) and not board.outcome() and referee.probe(board).result == "draw"


def _mover(fixture: Fixture, board: Board) -> Agent:
    return fixture.a if board.turn == fixture.color else fixture.b


def _finish(number: int, fixture: Fixture, board: Board, adjudicated: bool) -> PlayedGame:
    opening, a, b, color = fixture
    black, white = map(describe, (a, b) if color == "black" else (b, a))
    moves = board.moves[len(opening.moves) :]
    return PlayedGame(number, opening, moves, board.outcome(), black, white, color, adjudicated)


def ask(agent: Agent, boards: list[Board]) -> Iterator[Move]:
    """The agent's move on each board. A failure becomes an AgentError that names the position."""
    if not hasattr(agent, "choose_actions") or len(boards) == 1:
        return (_ask_one(agent, board) for board in boards)
    try:
        return iter(choose_moves(agent, boards))
    except Exception as error:
        for board in boards:  # find the position to blame
            _ask_one(agent, board)
        where = f"a batch of {len(boards)} games, the first of them {boards[0].fen()}"
        raise _failure(agent, where, error) from error


def _ask_one(agent: Agent, board: Board) -> Move:
    try:
        return choose_moves(agent, [board])[0]
    except AgentError:
        raise
    except Exception as error:
        raise _failure(agent, board.fen(), error) from error


def _failure(agent: Agent, where: str, error: Exception) -> AgentError:
    return AgentError(f"{describe(agent)} failed in {where}: {type(error).__name__}: {error}")
