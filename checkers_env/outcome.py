"""How a game ended, and why."""

from dataclasses import dataclass
from typing import Literal

from checkers_env.engine.game import ENDING, NO_MOVES, PLY_LIMIT, REPETITION
from checkers_env.engine.records import Array
from checkers_env.rules import Color, Rules, opposite

Reason = Literal[
    "no_pieces", "blocked", "resignation", "repetition", "ply_limit", "ending", "agreement"
]

_DRAWS: dict[int, Reason] = {REPETITION: "repetition", PLY_LIMIT: "ply_limit", ENDING: "ending"}
_EXPLANATIONS: dict[Reason, str] = {
    "no_pieces": "{loser} has no pieces left",
    "blocked": "{loser} has no move",
    "resignation": "{loser} resigned",
    "repetition": "the position has repeated",
    "ply_limit": "too many moves without progress",
    "ending": "the material that is left has had its time",
    "agreement": "the players agreed",
}


@dataclass(frozen=True)
class Outcome:
    """How a game ended. `winner` is None for a draw."""

    winner: Color | None
    reason: Reason

    def __str__(self) -> str:
        if self.winner is None:
            return f"Draw: {_EXPLANATIONS[self.reason]}"
        why = _EXPLANATIONS[self.reason].format(loser=opposite(self.winner).title())
        return f"{self.winner.title()} wins: {why}"


def outcome_by_rule(rules: Rules, record: Array) -> Outcome | None:
    """The engine's verdict on an array of one `Game`."""
    verdict = int(record["verdict"][0])
    if verdict == NO_MOVES:
        winner = opposite(rules.colors[record["player"][0]])
        return Outcome(winner, "blocked" if record["own"][0] else "no_pieces")
    return Outcome(None, _DRAWS[verdict]) if verdict in _DRAWS else None
