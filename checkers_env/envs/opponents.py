"""Whom a Gymnasium learner plays, and from which seat."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from checkers_env.agent import Agent
from checkers_env.board import Board
from checkers_env.engine.records import Array
from checkers_env.envs.contract import Illegal, NoSharedGames, checked_illegal
from checkers_env.envs.starts import Opening, Plies, Starts, opening_of
from checkers_env.games import Games
from checkers_env.moves import Move
from checkers_env.notation.refusals import IllegalMoveError
from checkers_env.variants import Variant, get_rules

Opponent = Agent | None  # None plays at random, from the environment's own seed
Opponents = Opponent | Sequence[Opponent]
Seat = Literal[0, 1, "random"]

OPENING_ATTEMPTS = 64
NO_TURN_FOR_LEARNER = (
    f"in {OPENING_ATTEMPTS} tries, the opponent ended the game before the learner's first move: "
    "choose another start or seat"
)


class AgainstOpponents(NoSharedGames):
    """The arguments that the single Gymnasium environment and the vectorised one share."""

    def __init__(
        self,
        variant: Variant,
        opponent: Opponents,
        seat: Seat,
        illegal: Illegal,
        starts: Starts,
        random_plies: Plies,
    ) -> None:
        super().__init__()
        if seat not in (0, 1, "random"):
            raise ValueError(f"seat must be 0, 1 or 'random', not {seat!r}")
        self.rules = get_rules(variant)
        self._pool = checked_pool(opponent)
        self._seat_choice = seat
        self._illegal = checked_illegal(illegal)
        self._opening = opening_of(self.rules, starts, random_plies)
        self._warned = False

    def set_opponent(self, opponent: Opponents) -> None:
        """Change the opponent or the pool, for the games that begin from now on."""
        self._pool = checked_pool(opponent)

    def _warn_of_forfeit(self) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                "An illegal action forfeited a game, and later ones will do so silently. Choose "
                "among observation['action_mask'] or action_masks(), or pass illegal='raise'.",
                stacklevel=4,
            )


def checked_pool(opponents: Opponents) -> Sequence[Opponent]:
    """A pool to draw from. A list stays the caller's own, so later changes to it count."""
    several = isinstance(opponents, Sequence) and not isinstance(opponents, str)
    pool: Any = opponents if several else [opponents]
    if not pool:
        raise ValueError("a pool needs at least one opponent")
    for agent in pool:
        if agent is not None and (isinstance(agent, type) or not hasattr(agent, "choose")):
            raise TypeError(
                f"an opponent is an object with choose(board), not {agent!r}; "
                "checkers_agents.load_agent makes one from a name"
            )
    return pool


def reseed_pool(pool: Sequence[Opponent], rng: np.random.Generator) -> None:
    """Hand a seed to each agent that takes one, so that a seeded reset repeats their play too."""
    for agent in pool:
        if reseed := getattr(agent, "reseed", None):
            reseed(int(rng.integers(2**32)))


def draw_seats(
    seat: Seat, requested: Opening | None, rng: np.random.Generator, count: int
) -> Array:
    """The learner's seats. Unless its seat is fixed, it has the move in a requested position."""
    if seat != "random":
        return np.full(count, seat, np.int64)
    if requested:
        return np.full(count, requested.starts["player"][0], np.int64)
    return rng.integers(2, size=count)


def ask_for_move(agent: Agent, board: Board) -> Move:
    """What `choose` answers, checked so that the learner is not blamed for it."""
    answer = agent.choose(board.copy())
    try:
        return board.parse_move(answer)
    except (IllegalMoveError, TypeError) as error:
        raise type(error)(f"the opponent's move in {board.fen()}: {error}") from None


def ask_for_actions(agent: Any, games: Games) -> Array:
    """What `choose_actions` answers, checked to be one integer a game."""
    count = len(games)
    actions = np.asarray(agent.choose_actions(games))
    if actions.shape != (count,) or actions.dtype.kind not in "iu":
        raise ValueError(
            f"the opponent's choose_actions must give {count} integers, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    return actions
