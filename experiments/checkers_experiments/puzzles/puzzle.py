"""One puzzle."""

from dataclasses import dataclass
from typing import Literal

from checkers_env import Board, IllegalMoveError, move_prompt, read_move

Phase = Literal["opening", "middlegame", "endgame"]

# A puzzle's grade is 1 more than the rank of the largest of these searches that fails it.
GRADING_NODES = (100, 600, 3000)
HARDEST_GRADE = len(GRADING_NODES) + 1


@dataclass(frozen=True)
class Puzzle:
    """A position in which the choice of move matters. A game starts there, with no draw counts.

    Attributes:
        grade: From 1, which the smallest search solves, to 4, which 3,000 nodes do not.
        exact: Whether the values are proven results. If not, they are model-labelled.
        labelled_by: The endgame tables, or the agent that searched the position after each move.
        move_values: For each legal move, its value from -1 to 1 for the side that makes it.
    """

    variant: str
    fen: str
    phase: Phase
    grade: int
    exact: bool
    labelled_by: str
    move_values: dict[str, float]

    def board(self) -> Board:
        return Board.from_fen(self.fen, self.variant)

    @property
    def solutions(self) -> list[str]:
        """The moves that keep the best value."""
        return best_moves(self.move_values)

    @property
    def prompt(self) -> str:
        """What `TextAgent` would be asked here."""
        return move_prompt(self.board())

    def reward(self, reply: str) -> float:
        """1 if the reply settles on a solution. Any other move, or none, gets 0."""
        try:
            return float(str(read_move(self.board(), reply)) in self.solutions)
        except IllegalMoveError:
            return 0.0


def best_moves(move_values: dict[str, float]) -> list[str]:
    best = max(move_values.values())
    return [move for move, value in move_values.items() if value == best]
