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
    """A position in which the choice of move matters, with a value for every legal move.

    The position has no history, so the move counts of the draw rules start at zero.

    Attributes:
        variant: The name of the rule set.
        fen: The position.
        phase: "opening", "middlegame" or "endgame", by the number of pieces.
        grade: The difficulty, from 1 to 4. Searches of 100, 600 and 3,000 nodes all solve grade 1.
            The search of 3,000 nodes fails grade 4.
        exact: Whether the values are proven results. If not, they are model-labelled.
        labelled_by: The source of the values: the endgame tables, or the agent that searched the
            position after each move.
        move_values: Each legal move's value, from -1 to 1, for the side that plays it.
    """

    variant: str
    fen: str
    phase: Phase
    grade: int
    exact: bool
    labelled_by: str
    move_values: dict[str, float]

    def board(self) -> Board:
        """Return a new board at the puzzle's position."""
        return Board.from_fen(self.fen, self.variant)

    @property
    def solutions(self) -> list[str]:
        """The moves that have the highest value."""
        return best_moves(self.move_values)

    @property
    def prompt(self) -> str:
        """The prompt that asks a language model for its move, from `move_prompt`."""
        return move_prompt(self.board())

    def reward(self, reply: str) -> float:
        """Return 1 if a language model's reply chooses one of the solutions, and otherwise 0."""
        try:
            return float(str(read_move(self.board(), reply)) in self.solutions)
        except IllegalMoveError:
            return 0.0


def best_moves(move_values: dict[str, float]) -> list[str]:
    best = max(move_values.values())
    return [move for move, value in move_values.items() if value == best]
