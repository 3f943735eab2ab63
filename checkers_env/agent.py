"""What an agent is, and how to ask one for moves."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from checkers_env.board import Board
from checkers_env.engine.records import Array
from checkers_env.games import Games
from checkers_env.moves import Move
from checkers_env.notation.refusals import IllegalMoveError
from checkers_env.playing.arena import moves_of
from checkers_env.playing.player import Player


@runtime_checkable
class Agent(Protocol):
    """Anything with `choose`.

    It is asked only where it has a choice, unless its attribute `wants_forced_moves` is true.
    If it has `reseed(seed)`, the Gymnasium environments call that on a seeded reset.
    """

    def choose(self, board: Board) -> Move | str:
        """A whole legal turn for the side to move, or "resign"."""


class BatchAgent(ABC):
    """A base for agents that answer for many games at once, one hop at a time.

    To keep state for each game, file it under `games.ids`, and free it in a method
    `end_games(ids)`. That is called once for each game that the agent was asked about.
    """

    @abstractmethod
    def choose_actions(self, games: Games) -> Array:
        """One legal action for each game, or `RESIGN`. Some games may be in mid-capture."""

    def choose(self, board: Board) -> Move:
        return choose_moves(self, [board])[0]


def choose_moves(agent: Agent, boards: Iterable[Board]) -> list[Move]:
    """The agent's legal move on each board, asked for all at once if the agent can answer so."""
    boards = list(boards)
    for board in boards:
        if not isinstance(board, Board):
            raise TypeError(f"an agent chooses on a Board, not on {board!r}")
        if not board.legal_moves():
            raise IllegalMoveError(f"there is no move to choose ({board.outcome()})")
    if not boards:
        return []
    moves = moves_of(player := Player(agent), boards)
    if None in moves:
        fen = boards[moves.index(None)].fen()
        how = "forfeited" if player.forfeits else "resigned"
        raise IllegalMoveError(f"{player.name} {how} in {fen}, where a move was asked for")
    return [move for move in moves if move]
