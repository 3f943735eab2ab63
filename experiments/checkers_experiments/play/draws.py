"""How an agent answers the offer of a draw."""

from typing import NamedTuple

from checkers_agents import AlphaBeta
from checkers_env import Board, Games
from checkers_env.rules import Color
from checkers_experiments.analysis.endgames import exact_moves
from checkers_experiments.play.analysis import nnue_values
from checkers_experiments.play.roster import Roster, Seat

_SIMULATIONS, _LEVEL_VALUE = 64, 0.15
_NODES, _LEVEL_HUNDREDTHS = 50_000, 40
_EARLY_SHARE = 2 / 3  # of all the pieces, above which a level game is played on


class Answer(NamedTuple):
    accepted: bool
    reason: str


def answer_offer(roster: Roster, seat: Seat, board: Board, color: Color) -> Answer:
    """The answer of `seat`, which plays `color`, in a game that is not over."""
    if tables := roster.endgames.covering(board):
        result = next(iter(exact_moves(tables, board).values())).result
        if result == "draw":
            return Answer(True, "the endgame tables show a draw")
        if (result == "win") == (board.turn == color):
            return Answer(False, "the endgame tables show that it wins")
        return Answer(True, "the endgame tables show that it loses")
    lead = _movers_lead(roster, seat, board) * (1 if board.turn == color else -1)
    if lead > 1:
        return Answer(False, "it thinks it is ahead")
    if lead < -1:
        return Answer(True, "it thinks it is behind")
    if len(board.pieces()) > _EARLY_SHARE * 2 * board.rules.men_per_side:
        return Answer(False, "it is too early in the game")
    return Answer(True, "it thinks the position is even")


def _movers_lead(roster: Roster, seat: Seat, board: Board) -> float:
    """From -1 to 1 in a level game. A network judges for itself, and alpha-beta for the rest."""
    if seat.entry.analysis:
        with roster.analyst(seat.entry) as agent:
            if seat.entry.analysis == "mcts":
                return agent.analyze(board, sims=_SIMULATIONS).value / _LEVEL_VALUE
            return nnue_values(agent, [board], _NODES)[0] / _LEVEL_VALUE
    found = AlphaBeta(nodes=_NODES).search(Games.from_boards([board]))
    return int(found["value"][0]) / _LEVEL_HUNDREDTHS
