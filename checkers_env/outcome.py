"""How a game ended, and why."""

from dataclasses import dataclass, field
from typing import Literal

from checkers_env.engine.game import (
    ENDING,
    FORFEITED,
    NO_MOVES,
    ONGOING,
    PLY_LIMIT,
    REPETITION,
    RESIGNED,
)
from checkers_env.engine.records import Array
from checkers_env.rules import Color, Rules, opposite

Reason = Literal[
    "no_pieces",
    "blocked",
    "resignation",
    "forfeit",
    "repetition",
    "ply_limit",
    "ending",
    "agreement",
]

_DRAWS: dict[int, Reason] = {REPETITION: "repetition", PLY_LIMIT: "ply_limit", ENDING: "ending"}
_LOSSES: dict[int, Reason] = {RESIGNED: "resignation", FORFEITED: "forfeit"}
_EXPLANATIONS: dict[Reason, str] = {
    "no_pieces": "{side} has no pieces left",
    "blocked": "{side} has no move",
    "resignation": "{side} resigned",
    "forfeit": "{side} played an illegal move",
    "repetition": "the position has repeated",
    "ply_limit": "too many moves without progress",
    "ending": "the moves allowed for this ending have run out",
    "agreement": "the players agreed",
}


@dataclass(frozen=True)
class Outcome:
    """How a game ended. `str(outcome)` describes it in words.

    Attributes:
        winner: "black", "white", or None for a draw.
        reason: Why the game ended. "blocked" means that a player had pieces but no legal move.
            "ply_limit" is a draw after too many moves without progress, and "ending" is a draw by
            one of the rule set's endgame rules.
    """

    winner: Color | None
    reason: Reason
    _words: str | None = field(default=None, compare=False, repr=False)  # overrides the usual text

    def __str__(self) -> str:
        if self.winner is None:
            return f"Draw: {self._words or _EXPLANATIONS[self.reason]}"
        why = self._words or _EXPLANATIONS[self.reason].format(side=opposite(self.winner).title())
        return f"{self.winner.title()} wins: {why}"


def outcome_by_rule(rules: Rules, record: Array) -> Outcome | None:
    """The engine's verdict on an array of one `Game`."""
    verdict = record["verdict"].item(0)
    if verdict == ONGOING:
        return None
    if verdict == NO_MOVES:
        mover = rules.colors[record["player"][0]]
        reason: Reason = "blocked" if record["own"][0] else "no_pieces"
        if rules.giveaway:
            return Outcome(mover, reason, _EXPLANATIONS[reason].format(side=mover.title()))
        return Outcome(opposite(mover), reason)
    if verdict in _LOSSES:
        return Outcome(opposite(rules.colors[record["player"][0]]), _LOSSES[verdict])
    if verdict == ENDING and rules.endings == "turkish":
        return Outcome(None, "ending", "each side has only one piece left")
    return Outcome(None, _DRAWS[verdict]) if verdict in _DRAWS else None
