"""A value for every legal move, from the endgame tables or from an agent's search."""

import numpy as np

from checkers_agents import Tablebase
from checkers_env import Board, Games, Move
from checkers_env.engine.game import ONGOING
from checkers_env.engine.records import Array
from checkers_env.playing.arena import Arena
from checkers_env.playing.player import Player

_MOST_FORCED_HOPS = 64  # without draw rules, forced moves can run in a circle
_SEARCHES_AT_ONCE = 4096


class MoveValuer:
    """Values run from -1 to 1, and are for the side that makes the move.

    A move is worth the position that it leads to: its result if the game is over, else the tables'
    result, and else the value of the player's search. It is NaN if none of them knows.
    """

    def __init__(self, player: Player | None, tables: Tablebase | None) -> None:
        self.player, self.tables = player, tables

    def of_actions(self, games: Games, masks: Array | None = None) -> Array:
        """(games, actions) float32. It is NaN outside `masks`, by default the legal actions."""
        games = games.copy()
        games.records["verdict"] = ONGOING  # a recorded game may go on after a draw by rule
        masks = games.observe()[1] if masks is None else masks
        rows, actions = np.nonzero(masks)
        after = games.select(rows)
        after.step(actions)
        values = np.full(masks.shape, np.nan, np.float32)
        values[rows, actions] = self._values(after, games.to_play[rows])
        return values

    def of_moves(self, board: Board) -> dict[Move, float]:
        """Whole turns, in the order of `board.legal_moves()`."""
        after = after_each_move(board)
        values = self._values(after, 1 - after.to_play)
        return dict(zip(board.legal_moves(), values.tolist(), strict=True))

    def _values(self, games: Games, movers: Array) -> Array:
        """Forced hops are played first, since some agents do not search them."""
        values, rows = np.full(len(games), np.nan, np.float32), np.arange(len(games))
        for hops in range(_MOST_FORCED_HOPS + 1):
            masks, found = games.observe()[1], self._known(games)
            is_open = np.isnan(found)
            is_forced = is_open & (masks.sum(axis=1) == 1) & (hops < _MOST_FORCED_HOPS)
            if self.player and (searched := is_open & ~is_forced).any():
                found[searched] = _searched(self.player, games.select(searched))
            values[rows] = np.where(games.to_play == movers[rows], found, 0 - found)
            if not is_forced.any():
                break
            games, rows = games.select(is_forced), rows[is_forced]
            games.step(masks[is_forced].argmax(axis=1))
        return values

    def _known(self, games: Games) -> Array:
        """The result for each side to move, or NaN."""
        values = np.full(len(games), np.nan, np.float32)
        if self.tables:
            covered, results, plies = self.tables.probe_batch(games)
            covered &= plies <= games.records["plies_left"]  # the tables ignore the draws by count
            if self.player and (far := covered & (plies < 0)).any():  # their length is not known
                covered[far] = self.tables.in_time_batch(games.select(far))
            values[covered] = results[covered]
        results = games.rewards[np.arange(len(games)), games.to_play]
        return np.where(games.finished, results, values)


def after_each_move(board: Board) -> Games:
    """A game for each of the board's legal moves, in their order."""
    boards = [board.copy() for _ in board.legal_moves()]
    for after, move in zip(boards, board.legal_moves(), strict=True):
        after.push(move)
    return Games.from_boards(boards)


def _searched(player: Player, games: Games) -> Array:
    """Each position is a new game, so that an agent's state in the real one is left alone."""
    values = []
    for start in range(0, len(games), _SEARCHES_AT_ONCE):
        with Arena(games.rules, games.records[start : start + _SEARCHES_AT_ONCE]) as arena:
            arena.admit(player)
            found = player.explain(arena)[2]
            is_silent = player.gives_values and np.isnan(found).all()
            values.append(player.values(arena) if is_silent else found)
    return np.concatenate(values)
