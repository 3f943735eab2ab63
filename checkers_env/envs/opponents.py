"""The choice of opponent and seat in the Gymnasium environments."""

import warnings
from collections.abc import Sequence
from operator import is_
from typing import Any, Literal

import numpy as np

from checkers_env.agent import Agent
from checkers_env.engine.records import Array
from checkers_env.envs.contract import NoSharedGames
from checkers_env.envs.starts import Opening, Plies, Starts, opening_of
from checkers_env.playing.decision import Illegal, checked_illegal
from checkers_env.playing.player import Player, reseed_players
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
        self._players: Sequence[Player | None] = ()
        self._adapted: Sequence[Opponent] = ()
        self.set_opponent(opponent)
        self._seat_choice = seat
        self._illegal = checked_illegal(illegal)
        self._opening = opening_of(self.rules, starts, random_plies)
        self._warned = False

    def set_opponent(self, opponent: Opponents) -> None:
        """Set the opponent, or a list of opponents, for the games that begin from now on."""
        several = isinstance(opponent, Sequence) and not isinstance(opponent, str)
        pool: Any = opponent if several else [opponent]
        self._adapt(pool)
        self._pool: Sequence[Opponent] = pool  # not copied, so the caller may change the list

    def _adapt(self, pool: Sequence[Opponent]) -> Sequence[Player | None]:
        """The pool as players. It is the same list for as long as the pool is unchanged."""
        if not pool:
            raise ValueError("a pool needs at least one opponent")
        if len(pool) != len(self._adapted) or not all(map(is_, pool, self._adapted)):
            self._players = [None if a is None else Player(a, name="the opponent") for a in pool]
            self._adapted = tuple(pool)
        return self._players

    def _reseed_opponents(self, rng: np.random.Generator) -> None:
        reseed_players(filter(None, self._adapt(self._pool)), rng)

    def _warn_of_forfeit(self) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                "An illegal action forfeited a game, and later ones will do so silently. Choose "
                "among observation['action_mask'] or action_masks(), or pass illegal='raise'.",
                stacklevel=4,
            )


def draw_seats(
    seat: Seat, requested: Opening | None, rng: np.random.Generator, count: int
) -> Array:
    """Choose the learner's seats. With a random seat and a requested FEN, it moves first."""
    if seat != "random":
        return np.full(count, seat, np.int64)
    if requested:
        return np.full(count, requested.starts["player"][0], np.int64)
    return rng.integers(2, size=count)
