"""A language model as an agent."""

from collections.abc import Callable, Iterable, Sequence

from checkers_env import Board, IllegalMoveError, Move, move_prompt
from checkers_env.board import require_board
from checkers_env.language.turns import Prompt, TextTurn, checked_terms


class TextAgent:
    """A player made of any function from prompts to replies. It is asked about many games at once.

    Args:
        complete: Takes a list of prompts, and returns a list with a reply to each.
        retries: How often in one turn the model is told why its reply was refused, and may try
            again. After that it forfeits the game.
        prompt: A function from a `Board` to the text that asks for a move.
        name: What reports call it.
    """

    def __init__(
        self,
        complete: Callable[[list[str]], Iterable[str]],
        retries: int = 2,
        *,
        prompt: Prompt = move_prompt,
        name: str = "TextAgent",
    ) -> None:
        if not callable(complete):
            raise TypeError(f"complete is a function from prompts to replies, not {complete!r}")
        self.complete, self.description = complete, name
        self.prompt, self.retries = checked_terms(prompt, retries)

    @property
    def aids(self) -> tuple[str, ...]:
        tries = f"{self.retries} {'retry' if self.retries == 1 else 'retries'} per turn"
        return (tries,) if self.retries else ()

    def choose(self, board: Board) -> Move:
        """IllegalMoveError says why the last reply was refused, if the retries run out."""
        if not require_board(board).legal_moves():
            raise IllegalMoveError(f"there is no move to choose ({board.outcome()})")
        (turn,) = self.play_text_turns([board])
        if turn.move is None:
            raise IllegalMoveError(f"{self.description} forfeits: {turn.refusals[-1]}")
        return turn.move

    def play_text_turns(self, boards: Sequence[Board]) -> list[TextTurn]:
        """For the game loop. The retries of all the games are one batch too."""
        turns = [TextTurn(board, self.prompt, self.retries) for board in boards]
        while waiting := [turn for turn in turns if not turn.over]:
            replies = self.complete([turn.prompt for turn in waiting])
            if isinstance(replies, str) or not isinstance(replies, Iterable):
                raise TypeError(f"complete must return a list of replies, not {replies!r:.80}")
            if len(replies := list(replies)) != len(waiting):
                raise ValueError(f"complete gave {len(replies)} replies to {len(waiting)} prompts")
            for turn, reply in zip(waiting, replies, strict=True):
                turn.answer(reply)
        return turns
