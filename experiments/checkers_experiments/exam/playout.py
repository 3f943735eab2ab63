"""Playing positions out against the tables."""

import numpy as np

from checkers_agents.tablebases import Tablebase
from checkers_env import BatchAgent, Games
from checkers_env.engine.game import NO_MOVES, RESIGNED
from checkers_env.engine.records import Array
from checkers_env.playing.arena import Arena
from checkers_env.playing.player import Player
from checkers_experiments.evaluation.answers import Answers

_MOVES_TO_HOLD = 40  # after which a draw counts as held, if the rules have not ended the game
_MOVES_TO_WIN = 200  # for rules that would let a game go on for ever


class PerfectPlayer(BatchAgent):
    """Perfect play in the positions that the tables cover."""

    def __init__(self, tablebase: Tablebase) -> None:
        self.tablebase = tablebase

    def choose_actions(self, games: Games) -> Array:
        return self.tablebase.best_actions(games)

    def values(self, games: Games) -> Array:
        """Each game's result for the side to move. Unlike a probe, it heeds a draw by rule."""
        return self.tablebase.probe_batch(games).values * (games.records["verdict"] <= NO_MOVES)

    def play_out(
        self, player: Player, starts: Games, whole: bool = True
    ) -> tuple[Array, Array, Answers]:
        """Whether the agent's first move keeps each result, and whether it keeps it to the end.

        The agent moves first, and its answers are counted. A game stops once its result has
        changed, since perfect play would never give that back.
        """
        expected, seats = self.values(starts), starts.to_play[:, None] ^ np.arange(2)
        first, last = np.zeros(len(starts), bool), np.zeros(len(starts), bool)
        with Arena(starts.rules, starts.copy().records) as arena:
            for ply, rows in enumerate(arena.turns([player, Player(self)], seats), 1):
                games, kept = arena.select(rows), arena.records["verdict"][rows] < RESIGNED
                kept[kept] = self.values(games.select(kept)) * (-1) ** ply == expected[rows[kept]]
                over = games.finished | ((expected[rows] == 0) & (ply >= 2 * _MOVES_TO_HOLD))
                first[rows] |= kept
                last[rows] = kept & over
                if not whole or ply == 2 * _MOVES_TO_WIN:
                    break
                arena.stop(decided := rows[~kept | over])
                arena.end_games(decided)
        return first, last, Answers.summed(arena.answers[seats == 0])
