"""Playing positions out against the tables."""

from collections.abc import Callable

import numpy as np

from checkers_agents import AgentError
from checkers_agents.tablebases import Tablebase
from checkers_agents.tablebases.probe import best_actions
from checkers_agents.time_limits import AgentTimeoutError
from checkers_env import Agent, BatchAgent, Games
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.game import NO_MOVES
from checkers_env.engine.records import Array
from checkers_experiments.evaluation.players import Asker

_MOVES_TO_HOLD = 40  # after which a draw counts as held, if the rules have not ended the game
_MOVES_TO_WIN = 200  # for rules that would let a game go on for ever


class PerfectPlayer(BatchAgent):
    """Perfect play in the positions that the tables cover."""

    def __init__(self, tablebase: Tablebase) -> None:
        self.tablebase = tablebase

    def choose_actions(self, games: Games) -> Array:
        return best_actions(self.tablebase.lookup, games, Cpu())

    def values(self, games: Games) -> Array:
        """Each game's result for the side to move. Unlike a probe, it heeds a draw by rule."""
        return self.tablebase.probe_batch(games).values * (games.records["verdict"] <= NO_MOVES)

    def play_out(self, agent: Agent, starts: Games, whole: bool = True) -> tuple[Array, Array]:
        """Whether the agent's first move keeps each result, and whether it keeps it to the end.

        The agent moves first. A game stops once its result has changed, since perfect play would
        never give that back.
        """
        expected, games, playing = self.values(starts), starts, np.arange(len(starts))
        first, last = np.zeros(len(starts), bool), np.zeros(len(starts), bool)
        examinee, defender = Asker(agent), Asker(self)
        for ply in range(1, 2 * _MOVES_TO_WIN + 1 if whole else 2):
            if not len(playing):
                break
            games = _after_turn(examinee if ply % 2 else defender, games)
            kept = self.values(games) * (-1) ** ply == expected[playing]
            over = games.finished | ((expected[playing] == 0) & (ply >= 2 * _MOVES_TO_HOLD))
            first[playing] |= kept
            last[playing] = kept & over
            games, playing = games.select(kept & ~over), playing[kept & ~over]
        return first, last


def _after_turn(asker: Asker, games: Games) -> Games:
    """A copy of the games after one whole turn of the agent's in each."""
    if choose_actions := getattr(asker.agent, "choose_actions", None):
        try:
            parts = asker.in_batches(
                len(games),
                lambda part: _after_hops(choose_actions, games.select(part)),
                lambda _: "the exam",
            )
            return Games.concatenate(parts)
        except AgentTimeoutError:
            raise
        except AgentError:
            _after_moves(asker, games)  # slower, but it names the position to blame
            raise
    return _after_moves(asker, games)


def _after_hops(choose_actions: Callable[[Games], Array], games: Games) -> Games:
    games, moving = games.copy(), np.arange(len(games))
    while len(moving):
        part = games.select(moving)
        part.step(np.asarray(choose_actions(games.select(moving))))
        games.records[moving] = part.records
        moving = moving[part.mid_capture]
    return games


def _after_moves(asker: Asker, games: Games) -> Games:
    boards = [games.board(index) for index in range(len(games))]
    for board, move in zip(boards, asker.moves(boards), strict=True):
        board.push(move)
    return Games.from_boards(boards)
