"""The mistakes of a game, and how they are written into its record."""

import io
from dataclasses import asdict, dataclass, replace
from typing import Any

from checkers_agents.weights.saved import CheckpointInfo
from checkers_env import Move, PdnGame, Rules, read_pdn, variant_name
from checkers_env.rules import Color
from checkers_experiments.analysis.marking import marked_text
from checkers_experiments.analysis.positions import Verdict, move_name

# The value that a move must give away, on the scale from -1 to 1, and what it is then called.
MARKS = {"??": (0.5, "blunder"), "?": (0.3, "mistake"), "?!": (0.15, "inaccuracy")}


def mark_for(best: Verdict, played: Verdict) -> str | None:
    lost = best.value - played.value
    return next((mark for mark, (least, _) in MARKS.items() if lost >= least), None)


@dataclass(frozen=True)
class MoveReview:
    """Verdicts are for the side that moved. Only a move with a `mark` has a `better` one."""

    ply: int  # from 1
    color: Color
    move: Move
    verdict: Verdict
    mark: str | None
    better: Move | None
    better_verdict: Verdict | None


@dataclass(frozen=True)
class GameReview:
    """An agent's opinion of each move of a game."""

    game: PdnGame
    agent: str
    moves: tuple[MoveReview, ...]
    aids: tuple[str, ...] = ()  # the help that the agent had for any of them
    checkpoint: CheckpointInfo | None = None  # how far the agent was trained, if it is a checkpoint

    @property
    def rules(self) -> Rules:
        return self.game.start().rules

    @property
    def marked(self) -> list[MoveReview]:
        return [move for move in self.moves if move.mark]

    def text(self) -> str:
        """The record as it was written, with these marks in place of any earlier review's."""
        marks = {}
        for move in self.marked:
            assert move.mark and move.better
            better = f"{move_name(self.rules, move.better)}: {move.better_verdict}"
            marks[move.ply] = move.mark, f"{move.verdict}. Better is {better}."
        return marked_text(self.game, marks, self.agent)

    def annotated(self) -> PdnGame:
        """The game of that `text`."""
        game = next(read_pdn(io.StringIO(self.text()), self.rules))
        return replace(game, number=self.game.number, line=self.game.line)

    def to_dict(self) -> dict[str, Any]:
        """One of the games that `checkers analyze FILE --json` prints."""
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
