"""The Gymnasium environment, in which one learner plays against a built-in opponent."""

from typing import Any

import gymnasium

from checkers_env.board import Board
from checkers_env.devices.locking import locked
from checkers_env.engine.records import Array
from checkers_env.engine.rng import new_rngs
from checkers_env.envs.contract import Observation, observation_space
from checkers_env.envs.opponents import (
    NO_TURN_FOR_LEARNER,
    OPENING_ATTEMPTS,
    AgainstOpponents,
    Opponents,
    Seat,
    draw_seats,
)
from checkers_env.envs.single import SingleGame
from checkers_env.envs.starts import Plies, Starts, requested_opening
from checkers_env.playing.decision import Illegal
from checkers_env.render.modes import (
    RENDER_FPS,
    RENDER_MODES,
    checked_mode,
    render_scene,
    warn_of_no_mode,
)
from checkers_env.variants import Variant


class OneLearnerEnv(AgainstOpponents, gymnasium.Env):
    """One game against an opponent. A subclass says what the learner observes, and how it acts."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        variant: Variant,
        opponent: Opponents,
        seat: Seat,
        illegal: Illegal,
        starts: Starts,
        random_plies: Plies,
        render_mode: str | None,
    ) -> None:
        super().__init__(variant, opponent, seat, illegal, starts, random_plies)
        self.render_mode = checked_mode(render_mode)
        self._game: SingleGame | None = None

    @locked
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a new game, from the position `options["fen"]` if it is given."""
        requested, pool = requested_opening(self.rules, options), self._adapt(self._pool)
        self.close()
        super().reset(seed=seed)
        rng = self.np_random
        if seed is not None:
            self._reseed_opponents(rng)
        for _ in range(OPENING_ATTEMPTS):
            self._seat = int(draw_seats(self._seat_choice, requested, rng, 1)[0])
            self._drawn = int(rng.integers(len(pool)))
            self._opponent = pool[self._drawn]
            game = SingleGame(self.rules, requested or self._opening, new_rngs(rng, 1))
            self._game = game
            self._show()
            self._reply(game)
            if not game.over:
                return self._observe(game), self._info()
        raise ValueError(NO_TURN_FOR_LEARNER)

    @locked
    def board(self) -> Board:
        """Return a copy of the game as a `Board`, without any unfinished multi-jump."""
        return self._require_reset().board()

    @locked
    def render(self) -> Any:
        if self.render_mode is None:
            warn_of_no_mode()
            return None
        scene = self._require_reset().scene()
        return render_scene(scene, self.render_mode, self.metadata["render_fps"])

    @locked
    def close(self) -> None:
        """Tell the opponent that its game has ended, if it keeps state."""
        if self._game:
            self._game.arena.end_games()

    def _observe(self, game: SingleGame) -> Any:
        raise NotImplementedError

    def _learners_game(self) -> SingleGame:
        game = self._require_reset()
        if game.over or game.player != self._seat:  # the latter if the opponent raised an error
            raise RuntimeError("this game cannot go on: call reset()")
        return game

    def _reply(self, game: SingleGame) -> None:
        while game.player != self._seat and not game.over:
            if self._opponent:
                game.ask(self._opponent)
            else:
                legal = game.observe(game.player)["action_mask"].nonzero()[0]
                game.play(legal[self.np_random.integers(len(legal))])
            self._show()
        if game.over:
            game.arena.end_games()

    def _info(self) -> dict[str, Any]:
        return {"seat": self._seat, "opponent": self._drawn}

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _require_reset(self) -> SingleGame:
        if self._game is None:
            raise RuntimeError("call reset() first")
        return self._game


class VersusEnv(OneLearnerEnv):
    """A Gymnasium environment in which the learner plays against an opponent.

    Each step plays one hop for the learner. If that ends the learner's turn, the step also plays
    the opponent's reply.

    Args:
        variant: A rule set's name, or a `Rules`.
        opponent: An agent, None for random play, or a list from which each game draws one.
        seat: 0 gives the learner the colour that moves first, and 1 the other colour. "random"
            chooses for each game.
        illegal: With "forfeit", an illegal action loses the game. With "raise", it raises
            `IllegalMoveError` and changes nothing.
        starts: Start positions, as for `CheckersEnv`.
        random_plies: Random opening moves, as for `CheckersEnv`.
        render_mode: None, "ansi", "rgb_array" or "human".
    """

    def __init__(
        self,
        variant: Variant = "american",
        *,
        opponent: Opponents = None,
        seat: Seat = "random",
        illegal: Illegal = "forfeit",
        starts: Starts = None,
        random_plies: Plies = 0,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(variant, opponent, seat, illegal, starts, random_plies, render_mode)
        self.observation_space = observation_space(self.rules)
        self.action_space = gymnasium.spaces.Discrete(self.rules.num_actions)

    @locked
    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        game = self._learners_game()
        if not game.play(action):
            if self._illegal == "raise":
                raise game.refusal(action, "the learner")
            self._warn_of_forfeit()
            game.forfeit()
        self._show()
        self._reply(game)
        return self._observe(game), game.reward(self._seat), game.over, False, self._info()

    @locked
    def action_masks(self) -> Array:
        """Return the learner's action mask as booleans, for sb3-contrib's MaskablePPO."""
        return self._require_reset().observe(self._seat)["action_mask"].view(bool)

    def _observe(self, game: SingleGame) -> Observation:
        return game.observe(self._seat)
