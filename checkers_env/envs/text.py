"""The Gymnasium environment for language models."""

import string
from typing import Any

from gymnasium import spaces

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


class TextEnv(OneLearnerEnv):
    """Observations are prompts and actions are replies. A step plays a whole turn of each side's.

    A reply with no legal move changes nothing, and the next prompt says why it was refused.
    The other arguments are those of the Gymnasium environment whose actions are hops.

    Args:
        retries: How often in one turn the model may try again. After that it loses the game.
        prompt: A function from a `Board` to the text that asks for a move.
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
        """This begins the learner's next turn, if there is one."""
        if game.over:
            return f"The game is over. {outcome_by_rule(self.rules, game.arena.records)}."
        self._turn = TextTurn(game.board(), self._prompt, self._retries)
        return self._turn.prompt

    def _info(self, refusal: str = "") -> dict[str, Any]:
        game = self._require_reset()
        board = game.board()
        legal = [] if game.over else [str(move) for move in board.legal_moves()]
        return super()._info() | {"fen": board.fen(), "legal_moves": legal, "illegal": refusal}
