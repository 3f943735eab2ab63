"""What is known of one position."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from checkers_agents.tablebases.tablebase import Probe, Result
from checkers_agents.weights.saved import CheckpointInfo
from checkers_env import Board, Move, Rules, variant_name
from checkers_env.pdn.customs import custom_of

_VALUES: dict[Result, float] = {"win": 1.0, "draw": 0.0, "loss": -1.0}
_OPPOSITES: dict[Result | None, Result] = {"win": "loss", "draw": "draw", "loss": "win"}
_MOST_ARROWS = 3
_ARROW_MARGIN = 0.15  # a move that is worse than the best by this much gets no arrow


@dataclass(frozen=True)
class Verdict:
    """An evaluation of a position for one side.

    Attributes:
        value: From -1 (a loss) to 1 (a win).
        result: "win", "draw" or "loss" if the result is proven, and otherwise None.
        plies: The number of plies to the win or loss, if the endgame tables give it.
    """

    value: float
    result: Result | None = None
    plies: int | None = None

    @classmethod
    def certain(cls, result: Result, plies: int | None = None) -> Self:
        """Create the verdict for a proven result."""
        return cls(_VALUES[result], result, plies)

    def before_move(self) -> "Verdict":
        """Return this verdict as it stood one ply earlier, for the side that just moved."""
        plies = None if self.plies is None else self.plies + 1
        return Verdict(0.0 - self.value, _OPPOSITES.get(self.result), plies)

    def __str__(self) -> str:
        return str(Probe(self.result, self.plies)) if self.result else f"{self.value:+z.2f}"


@dataclass(frozen=True)
class Candidate:
    """A legal move with its evaluation. Information that is not available is None.

    Attributes:
        move: The move.
        search: The agent's verdict, for the side that plays the move.
        policy: The probability that a network's policy gives the move.
        visits: The number of simulations that a tree search spent on the move.
        men: An alpha-beta bot's score, in men.
        tables: The endgame tables' verdict.
    """

    move: Move
    search: Verdict | None
    policy: float | None = None
    visits: int | None = None
    men: float | None = None
    tables: Verdict | None = None

    @property
    def verdict(self) -> Verdict | None:
        """The tables' verdict if there is one, and otherwise the agent's."""
        return self.tables or self.search


@dataclass(frozen=True)
class PositionReport:
    """The analysis of a position, from the point of view of the side to move.

    Attributes:
        board: The position.
        agent: The description of the agent that analysed it.
        verdict: The position's evaluation.
        moves: The legal moves, best first. It is empty if the game is over.
        line: The expected continuation (the principal variation).
        aids: The help that the agent had, such as a search or endgame tables.
        may_be_late: Whether a draw rule may end the game before the tables' win or loss.
        checkpoint: How far the agent was trained, if it is a checkpoint.
    """

    board: Board
    agent: str
    verdict: Verdict
    moves: tuple[Candidate, ...] = ()
    line: tuple[Move, ...] = ()
    aids: tuple[str, ...] = ()
    may_be_late: bool = False
    checkpoint: CheckpointInfo | None = None

    def arrows(self) -> dict[Move, float]:
        """Return `arrows` for `Board.picture`: the best move, and thinner ones for close rivals."""
        weights = {best.move: 1.0 for best in self.moves[:1]}
        for other in self.moves[1:_MOST_ARROWS]:
            if other.verdict and self.verdict.value - other.verdict.value < _ARROW_MARGIN:
                weights[other.move] = 0.2
        return weights

    def to_dict(self) -> dict[str, Any]:
        """Return the report as the dict that `checkers analyze FEN --json` prints."""
        outcome = self.board.outcome()
        return {
            "fen": self.board.fen(),
            "variant": variant_name(self.board.rules),
            "agent": self.agent,
            "aids": list(self.aids),
            "checkpoint": self.checkpoint and self.checkpoint.to_dict(),
            "outcome": outcome and {"winner": outcome.winner, "reason": outcome.reason},
            **asdict(self.verdict),
            "may_be_late": self.may_be_late,
            "best": str(self.moves[0].move) if self.moves else None,
            "line": [str(move) for move in self.line],
            "moves": [
                {
                    "move": str(move.move),
                    "value": move.search and move.search.value,
                    "result": move.search and move.search.result,
                    "policy": move.policy,
                    "visits": move.visits,
                    "men": move.men,
                    "tables": move.tables and asdict(move.tables),
                }
                for move in self.moves
            ],
        }


def move_name(rules: Rules, move: Move) -> str:
    """With its squares named as that game's records name them."""
    return move.algebraic() if custom_of(rules).algebraic else str(move)


def board_after(board: Board, *moves: Move) -> Board:
    after = board.copy()
    for move in moves:
        after.push(move)
    return after


def final_verdict(board: Board) -> Verdict | None:
    """For the side to move, if the game is over."""
    if (outcome := board.outcome()) is None:
        return None
    if outcome.winner is None:
        return Verdict.certain("draw")
    return Verdict.certain("win" if outcome.winner == board.turn else "loss")
