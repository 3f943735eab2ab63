"""The mistakes of a game, and how they are written into its record."""

import io
from dataclasses import asdict, dataclass, replace
from typing import Any

from checkers_agents.weights.saved import CheckpointInfo
from checkers_env import Move, PdnGame, Rules, read_pdn, variant_name
from checkers_env.rules import Color
from checkers_experiments.analysis.marking import marked_text
from checkers_experiments.analysis.positions import Verdict, move_name

# Each mark's name, and the least value (on the scale from -1 to 1) that a move must lose to get it.
MARKS = {"??": (0.5, "blunder"), "?": (0.3, "mistake"), "?!": (0.15, "inaccuracy")}


def mark_for(best: Verdict, played: Verdict) -> str | None:
    lost = best.value - played.value
    return next((mark for mark, (least, _) in MARKS.items() if lost >= least), None)


@dataclass(frozen=True)
class MoveReview:
    """The evaluation of one move of a game, for the side that played it.

    Attributes:
        ply: The move's position in the game, counting from 1.
        color: The side that played it.
        move: The move that was played.
        verdict: The evaluation after the move.
        mark: "?!" for an inaccuracy, "?" for a mistake, "??" for a blunder, or None.
        better: A better move, if there is a `mark`.
        better_verdict: The evaluation after that better move.
    """

    ply: int
    color: Color
    move: Move
    verdict: Verdict
    mark: str | None
    better: Move | None
    better_verdict: Verdict | None


@dataclass(frozen=True)
class GameReview:
    """An agent's evaluation of every move of a game.

    Attributes:
        game: The game that was reviewed.
        agent: The description of the agent that reviewed it.
        moves: A review of each move, in order.
        aids: The help that the agent had for any move, such as a search or endgame tables.
        checkpoint: How far the agent was trained, if it is a checkpoint.
    """

    game: PdnGame
    agent: str
    moves: tuple[MoveReview, ...]
    aids: tuple[str, ...] = ()
    checkpoint: CheckpointInfo | None = None

    @property
    def rules(self) -> Rules:
        return self.game.start().rules

    @property
    def marked(self) -> list[MoveReview]:
        """The moves that were marked as inaccuracies, mistakes or blunders."""
        return [move for move in self.moves if move.mark]

    def text(self) -> str:
        """Return the game's original PDN with this review's marks, replacing an earlier one's."""
        marks = {}
        for move in self.marked:
            assert move.mark and move.better
            better = f"{move_name(self.rules, move.better)}: {move.better_verdict}"
            marks[move.ply] = move.mark, f"{move.verdict}. Better is {better}."
        return marked_text(self.game, marks, self.agent)

    def annotated(self) -> PdnGame:
        """Return the marked PDN of `text()` as a `PdnGame`."""
        game = next(read_pdn(io.StringIO(self.text()), self.rules))
        return replace(game, number=self.game.number, line=self.game.line)

    def to_dict(self) -> dict[str, Any]:
        """Return the review as `checkers analyze FILE --json` prints each game."""
        return {
            "number": self.game.number,
            "tags": self.game.tags,
            "variant": variant_name(self.rules),
            "agent": self.agent,
            "aids": list(self.aids),
            "checkpoint": self.checkpoint and self.checkpoint.to_dict(),
            "moves": [
                {
                    "ply": move.ply,
                    "color": move.color,
                    "move": str(move.move),
                    **asdict(move.verdict),
                    "mark": move.mark,
                    "better": move.better_verdict
                    and {"move": str(move.better), **asdict(move.better_verdict)},
                }
                for move in self.moves
            ],
            "pdn": self.text(),
        }
