"""What a recurrent network remembers of the games that it is playing."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from checkers_agents.networks.evaluator import initial_state
from checkers_env import Games
from checkers_env.engine.records import Array

Seat = tuple[int, int]  # a game's id, and a player
Moment = tuple[int, int]  # a game's hops so far, and its position's key


class _Latest(NamedTuple):
    """A seat's latest decision, with the states on either side of it."""

    moment: Moment | None
    before: Tensor
    after: Tensor


class GameStates:
    """A state for each seat of each game. Asking again about a decision does not advance it."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self._latest: dict[Seat, _Latest] = {}

    def recall(self, games: Games) -> Tensor:
        """Each mover's state, as it was before this decision."""
        states = list(initial_state(self.network, len(games)))
        for row, (seat, moment) in enumerate(_decisions(games)):
            if latest := self._latest.get(seat):
                states[row] = latest.before if latest.moment == moment else latest.after
        return torch.stack(states)

    def advance(self, games: Games, before: Tensor, after: Tensor) -> None:
        for (seat, moment), old, new in zip(_decisions(games), before, after, strict=True):
            self._latest[seat] = _Latest(moment, old, new)

    def end_games(self, ids: Array) -> None:
        for game in ids.tolist():
            for player in (0, 1):
                self._latest.pop((game, player), None)

    def get(self, seat: Seat) -> Tensor | None:
        """The state for its next decision, or None before its first."""
        return self._latest[seat].after if seat in self._latest else None

    def put(self, seat: Seat, state: Tensor) -> None:
        self._latest[seat] = _Latest(None, state, state)


def _decisions(games: Games) -> list[tuple[Seat, Moment]]:
    seats = zip(games.ids.tolist(), games.to_play.tolist(), strict=True)
    moments = zip(games.records["steps"].tolist(), games.keys.tolist(), strict=True)
    return list(zip(seats, moments, strict=True))
