"""The Gymnasium environment for language models."""

import string
from typing import Any, NoReturn

from gymnasium import spaces
from gymnasium.error import CustomSpaceError
from gymnasium.vector.utils import create_shared_memory

from checkers_env.devices.locking import locked
from checkers_env.envs.opponents import Opponents, Seat
from checkers_env.envs.single import SingleGame
from checkers_env.envs.starts import Plies, Starts
from checkers_env.envs.versus import OneLearnerEnv
from checkers_env.language.prompt import move_prompt
from checkers_env.language.turns import Prompt, TextTurn, checked_terms
from checkers_env.outcome import outcome_by_rule
from checkers_env.variants import Variant

_SAMPLED_PROMPT, _SAMPLED_REPLY = 8192, 64  # the most characters


class AnyText(spaces.Text):
    """Holds every string, as a model may write any. Only its samples are short and in ASCII."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(space: AnyText, *_: Any, **__: Any) -> NoReturn:
    """`AsyncVectorEnv` reads shared text only once, and so would return zeros for every prompt."""
    raise CustomSpaceError("prompts cannot be kept in shared memory")


class TextEnv(OneLearnerEnv):
    """A Gymnasium environment in which observations are prompts and actions are text replies.

    Each step plays the model's move and then the opponent's. If a reply contains no legal move, the
    position stays the same, and the next prompt explains why the reply was refused.

    Args:
        variant: A rule set's name, or a `Rules`.
        opponent: An agent, None for random play, or a list from which each game draws one.
        retries: How many more attempts the model gets in one turn after a refused reply. When they
            run out, it loses the game.
        prompt: A function that takes a `Board` and returns the text that asks for a move.
        seat: 0 gives the model the colour that moves first, and 1 the other colour. "random"
            chooses for each game.
        starts: Start positions, as for `CheckersEnv`.
        random_plies: Random opening moves, as for `CheckersEnv`.
        render_mode: None, "ansi", "rgb_array" or "human".
    """

    def __init__(
        self,
        variant: Variant = "american",
        opponent: Opponents = None,
        *,
        retries: int = 2,
        prompt: Prompt = move_prompt,
        seat: Seat = "random",
        starts: Starts = None,
        random_plies: Plies = 0,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(variant, opponent, seat, "forfeit", starts, random_plies, render_mode)
        self._prompt, self._retries = checked_terms(prompt, retries)
        self.observation_space = AnyText(_SAMPLED_PROMPT)
        self.action_space = AnyText(_SAMPLED_REPLY)

    @locked
    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play the move in the model's reply, and then the opponent's move.

        Returns:
            The next prompt, the reward, `terminated`, `truncated` and `info`. If the reply was
                refused, `info["illegal"]` gives the reason.
        """
        game, turn = self._learners_game(), self._turn
        turn.answer(action)
        if not turn.over:
            return turn.prompt, 0.0, False, False, self._info(turn.refusals[-1])
        if turn.move:
            for hop in turn.board.actions(turn.move):
                game.play(hop)
        else:
            game.forfeit()
        self._show()
        self._reply(game)
        info = self._info("" if turn.move else turn.refusals[-1])
        return self._observe(game), game.reward(self._seat), game.over, False, info

    def _observe(self, game: SingleGame) -> str:
        """Begin the learner's next turn and return its prompt, unless the game is over."""
        if game.over:
            return f"The game is over. {outcome_by_rule(self.rules, game.arena.records)}."
        self._turn = TextTurn(game.board(), self._prompt, self._retries)
        return self._turn.prompt

    def _info(self, refusal: str = "") -> dict[str, Any]:
        game = self._require_reset()
        board = game.board()
        legal = [] if game.over else [str(move) for move in board.legal_moves()]
        return super()._info() | {"fen": board.fen(), "legal_moves": legal, "illegal": refusal}
