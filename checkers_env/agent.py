"""The interfaces that agents implement, and a function that asks an agent for its moves."""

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
    """The interface of an agent: any object with a `choose(board)` method.

    A forced move is played without calling the agent, unless the agent has a true attribute
    `wants_forced_moves`. If the agent has a method `reseed(seed)`, the Gymnasium environments call
    it when they are reset with a seed.
    """

    def choose(self, board: Board) -> Move | str:
        """Return a legal move for the side to move, as a `Move` or as text, or "resign".

        A move is a whole turn, so it includes every jump of a multi-jump.
        """


class BatchAgent(ABC):
    """A base class for agents that choose actions for many games at once.

    Each action is one hop: a simple move, or one jump of a capture.

    To keep state for each game, use `games.ids` as the keys, and free the state in a method
    `end_games(ids)`. Every game that the agent was asked about is passed to that method once, when
    it ends.
    """

    @abstractmethod
    def choose_actions(self, games: Games) -> Array:
        """Return an integer array with one legal action, or `RESIGN`, for each game.

        Some of the games may be in the middle of a multi-jump.
        """

    def choose(self, board: Board) -> Move:
        """Return the move that `choose_actions` plays on this board."""
        return choose_moves(self, [board])[0]


def choose_moves(agent: Agent, boards: Iterable[Board]) -> list[Move]:
    """Return the agent's move on each board, without changing the boards.

    An agent that has `choose_actions` is asked about all the boards in one batch.

    Raises:
        IllegalMoveError: A board has no legal move, or the agent resigns or chooses an illegal
            move.
    """
    boards = list(boards)
    for board in boards:
        if not isinstance(board, Board):
            raise TypeError(f"boards must be Board objects, not {board!r}")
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
