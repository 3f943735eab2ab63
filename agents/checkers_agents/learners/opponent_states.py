"""The states of a league's recurrent opponents, which must outlast a rollout and a resume."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from checkers_agents.networks.evaluator import initial_state, is_recurrent
from checkers_agents.networks.network import Network
from checkers_agents.players.game_states import GameStates, Seat
from checkers_env.engine.records import Array
from checkers_env.playing.player import Player


class OpponentStates:
    """A row for each of the league's games, in a table for each agent and one for the past.

    `games` is (games, 3): the number of each game's opponent, the game's id, and that one's seat.
    """

    def __init__(self, agents: Sequence[Player], past: Network | None, games: int) -> None:
        networks = [each.network if each else None for each in map(_states_of, agents)] + [past]
        self._tables = {
            number: (initial_state(network, games).detach().clone(), torch.zeros(games).bool())
            for number, network in enumerate(networks)
            if network is not None and is_recurrent(network)
        }
        self._past = len(agents)

    def take(self, players: Sequence[Player], games: Array) -> None:
        for states, seat, row, (table, known) in self._seats(players, games):
            known[row] = (state := states.get(seat)) is not None
            if state is not None:
                table[row] = state

    def give(self, players: Sequence[Player], games: Array) -> None:
        for states, seat, row, (table, known) in self._seats(players, games):
            if known[row]:
                states.put(seat, table[row].clone())

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{name}.{number}": tensor
            for number, pair in self._tables.items()
            for name, tensor in zip(("states", "known"), pair, strict=True)
        }

    def _seats(
        self, players: Sequence[Player], games: Array
    ) -> Iterator[tuple[GameStates, Seat, int, tuple[Tensor, Tensor]]]:
        for number, player in enumerate(players):
            table = self._tables.get(min(number, self._past))
            if table and (states := _states_of(player)):
                for row in np.flatnonzero(games[:, 0] == number).tolist():
                    yield states, (int(games[row, 1]), int(games[row, 2])), row, table


def _states_of(player: Player) -> GameStates | None:
    states = getattr(player.agent, "states", None)
    return states if isinstance(states, GameStates) else None
