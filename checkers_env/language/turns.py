"""One turn of a language model, which may try again after an illegal move."""

from collections.abc import Callable

from checkers_env.board import Board
from checkers_env.language.replies import read_move
from checkers_env.moves import Move
from checkers_env.notation.refusals import IllegalMoveError
from checkers_env.options import whole_number

Prompt = Callable[[Board], str]

_MOST_RETRIES = 1000


class TextTurn:
    """The prompts and replies of one turn, which ends with a legal `move` or a forfeit.

    Attributes:
        prompt: The next prompt, which includes the reason for each refusal so far.
        refusals: The reason why each reply was refused.
    """

    def __init__(self, board: Board, prompt: Prompt, retries: int) -> None:
        self.board, self._retries = board, retries
        self.prompt = prompt(board.copy())
        if not isinstance(self.prompt, str):
            raise TypeError(f"the prompt function must return text, not {self.prompt!r}")
        self.move: Move | None = None
        self.refusals: list[str] = []

    @property
    def over(self) -> bool:
        return self.move is not None or len(self.refusals) > self._retries

    def answer(self, reply: str) -> None:
        try:
            self.move = read_move(self.board, reply)
        except IllegalMoveError as error:
            self.refusals.append(str(error))
            self.prompt += f"\n\nYour reply {len(self.refusals)} was refused: {error}. Try again."


def checked_terms(prompt: Prompt, retries: int) -> tuple[Prompt, int]:
    if not callable(prompt):
        raise TypeError(f"prompt must be a function from a Board to text, not {prompt!r}")
    return prompt, whole_number("retries", retries, 0, _MOST_RETRIES)
