"""What an agent is, and how to ask one for moves."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import numpy as np

from checkers_env.board import Board
from checkers_env.engine.game import ONGOING
from checkers_env.engine.records import Array
from checkers_env.games import Games
from checkers_env.moves import Move
from checkers_env.notation.refusals import IllegalMoveError


@runtime_checkable
class Agent(Protocol):
    """Anything with `choose`.

    Two more methods are used where an agent has them: `choose_actions(games)`, as in `BatchAgent`,
    and `reseed(seed)`, which the Gymnasium environments call on a seeded reset.
    """

    def choose(self, board: Board) -> Move | str:
        """A whole legal turn for the side to move."""


class BatchAgent(ABC):
    """A base for agents that answer for many games at once, one hop at a time."""

    @abstractmethod
    def choose_actions(self, games: Games) -> Array:
        """One legal action for each game. Each has one, and some may be in mid-capture."""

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
    if not boards or not hasattr(agent, "choose_actions"):
        return [board.parse_move(agent.choose(board.copy())) for board in boards]
    games, playing = Games.from_boards(boards), np.arange(len(boards))
    games.records["verdict"] = ONGOING  # on a board, play goes on past a draw that nobody claims
    turns: list[list[int]] = [[] for _ in boards]
    while len(playing):
        actions = np.asarray(agent.choose_actions(games.copy()))
        games.step(actions)
        for index, action in zip(playing.tolist(), actions.tolist(), strict=True):
            turns[index].append(action)
        games, playing = games.select(games.mid_capture), playing[games.mid_capture]
    return [board.move_from_actions(turn) for board, turn in zip(boards, turns, strict=True)]
