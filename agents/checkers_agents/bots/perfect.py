"""The bot that makes no mistake once few pieces are left."""

from typing import Any

import numpy as np

from checkers_agents.bots.alphabeta import AlphaBeta
from checkers_agents.bots.base import forwards_options
from checkers_agents.runtime.checks import require_moves
from checkers_agents.tablebases.tablebase import piece_counts
from checkers_env import Games
from checkers_env.engine.records import Array
from checkers_env.playing.decision import Decision, one_hot


class Perfect(AlphaBeta):
    """A bot that plays perfectly in endgames that the tables cover.

    With more pieces on the board, it plays as `AlphaBeta` does with the same tables. The arguments
    are those of `AlphaBeta`, except that `tables` is on by default.
    """

    name, version = "perfect", 1

    @forwards_options(AlphaBeta)
    def __init__(
        self, depth: int | None = None, *, tables: int | bool = True, **options: Any
    ) -> None:
        if not tables:
            raise ValueError(
                "perfect cannot play without endgame tables; to play without them, use alphabeta"
            )
        super().__init__(depth, tables=tables, **options)

    def decide(self, games: Games) -> Decision:
        values, actions = super().decide(games).value, self.choose_actions(games)
        return Decision(actions, one_hot(games.rules, actions), values)

    def choose_actions(self, games: Games) -> Array:
        """Return the tables' best action in each covered game, and the search's in the others."""
        require_moves(games)
        tables, actions = self._tablebase(games.rules), np.empty(len(games), np.int64)
        known = piece_counts(games) <= tables.pieces
        if known.any():
            actions[known] = tables.best_actions(games.select(known))
        if not known.all():
            actions[~known] = super().choose_actions(games.select(~known))
        if known[:1].all():
            self.last_search, self.last_line = {}, []
        return actions
