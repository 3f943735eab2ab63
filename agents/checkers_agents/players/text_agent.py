"""A language model as an agent."""

from collections.abc import Callable, Iterable, Sequence

from checkers_env import Board, IllegalMoveError, Move, move_prompt
from checkers_env.board import require_board
from checkers_env.language.turns import Prompt, TextTurn, checked_terms


class TextAgent:
    """An agent that gets its moves from a language model, or from any function on text.

    The prompts for many games are sent to the model in one batch.

    Args:
        complete: A function that takes a list of prompts and returns a list with one reply for
            each.
        retries: How many more attempts the model gets in one turn after a refused reply. Each new
            prompt explains the refusal. When they run out, the model forfeits the game.
        prompt: A function that takes a `Board` and returns the text that asks for a move.
        name: The agent's name in reports.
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
            raise TypeError(
                f"complete must be a function from prompts to replies, not {complete!r}"
            )
        self.complete, self.description = complete, name
        self.prompt, self.retries = checked_terms(prompt, retries)

    @property
    def aids(self) -> tuple[str, ...]:
        """The extra help that reports list for this agent, which is its retries."""
        tries = f"{self.retries} {'retry' if self.retries == 1 else 'retries'} per turn"
        return (tries,) if self.retries else ()

    def choose(self, board: Board) -> Move:
        """Prompt the model, and return its move.

        Raises:
            IllegalMoveError: The retries ran out. The message says why the last reply was refused.
        """
        if not require_board(board).legal_moves():
            raise IllegalMoveError(f"there is no move to choose ({board.outcome()})")
        (turn,) = self.play_text_turns([board])
        if turn.move is None:
            raise IllegalMoveError(f"{self.description} forfeits: {turn.refusals[-1]}")
        return turn.move

    def play_text_turns(self, boards: Sequence[Board]) -> list[TextTurn]:
        """Prompt the model for a move on each board, batching the retries too.

        The game loop calls this. Each result has the `move`, or None for a forfeit, and the
        `refusals`.
        """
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
