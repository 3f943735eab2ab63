"""An alpha-beta bot that carries what it has found from one move of a game to the next."""

from typing import Any

from checkers_agents.alphabeta.memory import GameMemories
from checkers_agents.bots.alphabeta import AlphaBeta
from checkers_agents.bots.base import forwards_options
from checkers_env import BatchAgent, Board, Games, Move
from checkers_env.engine.records import Array
from checkers_env.games import new_ids

_MOST_UNSEEN_TURNS = 16  # between two calls of `choose`: the reply, and any forced moves


class RememberingAlphaBeta(AlphaBeta):
    """An alpha-beta bot that keeps its search state between the moves of a game.

    It keeps a transposition table, its move ordering and any unspent budget, so `nodes` and
    `seconds` limit the average cost of a decision. The `search` method and fixed-depth searches do
    not use this state.
    """

    @forwards_options(AlphaBeta)
    def __init__(self, depth: int | None = None, **options: Any) -> None:
        super().__init__(depth, **options)
        self._memories = GameMemories()
        # The game after its latest `choose`, and its turns so far. Copies with limits share it.
        self._chosen: list[tuple[Games, int]] = []

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        if self._memories:
            self._memories.clear()

    def end_games(self, ids: Array) -> None:
        """Free the search state of the games with these ids."""
        if self._memories:
            self._memories.end_games(ids)

    def choose(self, board: Board) -> Move:
        """Return a move. Search state is reused if the board continues the previous game."""
        ids = self._game_of(board)
        move = _InOneGame(self, ids).choose(board)
        (after := board.copy()).push(move)
        self._chosen.append((Games(after.rules, after.record, ids), len(after.moves)))
        return move

    def _game_of(self, board: Board) -> Array:
        try:
            earlier, turns = self._chosen.pop()  # taken out, so that no other thread has it
        except IndexError:
            return new_ids(1)
        if _has_passed_through(board, earlier, turns):
            return earlier.ids
        self.end_games(earlier.ids)
        return new_ids(1)


class _InOneGame(BatchAgent):
    """Shows the bot each turn under the same id."""

    def __init__(self, bot: AlphaBeta, ids: Array) -> None:
        self._bot, self._ids = bot, ids

    def choose_actions(self, games: Games) -> Array:
        return self._bot.choose_actions(Games(games.rules, games.records, self._ids))


def _has_passed_through(board: object, game: Games, turns: int) -> bool:
    if not isinstance(board, Board) or len(board.moves) - turns not in range(_MOST_UNSEEN_TURNS):
        return False
    then = board.copy()
    for _ in board.moves[turns:]:
        then.pop()
    return then.rules == game.rules and Games.from_boards([then]).keys[0] == game.keys[0]
