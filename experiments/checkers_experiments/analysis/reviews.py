"""The mistakes of a game, and how they are written into its record."""

import re
from dataclasses import asdict, dataclass, replace
from typing import Any

from checkers_env import Annotation, Comment, Move, PdnGame, Rules, variant_name
from checkers_env.pdn.notes import Note
from checkers_env.rules import Color
from checkers_experiments.analysis.positions import Verdict, move_name

# The value that a move must give away, on the scale from -1 to 1, and what it is then called.
MARKS = {"??": (0.5, "blunder"), "?": (0.3, "mistake"), "?!": (0.15, "inaccuracy")}

_SIGNATURE = "checkers-env"
_VERDICT = r"(?:[-+]\d\.\d\d|draw|(?:win|loss)(?: in \d+ pl(?:y|ies))?)"
# All of a comment must match, so one to which someone has added their own words stays.
_OUR_COMMENT = re.compile(
    rf"{_SIGNATURE} (?P<withheld>would mark |)(?P<mark>\?[?!]?): {_VERDICT}\. "
    rf"Better is [-a-jx\d]+: {_VERDICT}\."
)
_STRENGTH = re.compile(r"\(?[!?]+\)?|\$[1-6]")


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
    game: PdnGame
    agent: str
    moves: tuple[MoveReview, ...]

    @property
    def rules(self) -> Rules:
        return self.game.start().rules

    @property
    def marked(self) -> list[MoveReview]:
        return [move for move in self.moves if move.mark]

    def annotated(self) -> PdnGame:
        """A copy of the record with these marks, in place of those of any earlier review."""
        notes = {ply: _without_ours(listed) for ply, listed in self.game.notes.items()}
        for move in self.marked:
            notes[move.ply] = _with_ours(notes.get(move.ply, []), move, self.rules)
        tags = dict(self.game.tags)
        if tags.get("Annotator", "").partition(" with ")[0] in ("", "?", _SIGNATURE):
            tags["Annotator"] = f"{_SIGNATURE} with {self.agent}"
        notes = {ply: listed for ply, listed in sorted(notes.items()) if listed}
        return replace(self.game, tags=tags, moves=list(self.game.moves), notes=notes, source=None)

    def to_dict(self) -> dict[str, Any]:
        """One of the games that `checkers analyze FILE --json` prints."""
        return {
            "number": self.game.number,
            "tags": self.game.tags,
            "variant": variant_name(self.rules),
            "agent": self.agent,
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
            "pdn": self.annotated().text(),
        }


def _with_ours(notes: list[Note], move: MoveReview, rules: Rules) -> list[Note]:
    """An author's own ! or ? stands, and our comment then says that the mark is not ours."""
    assert move.mark and move.better
    judged = any(isinstance(note, Annotation) and _STRENGTH.fullmatch(note.text) for note in notes)
    comment = Comment(
        f"{_SIGNATURE} {'would mark ' * judged}{move.mark}: {move.verdict}. "
        f"Better is {move_name(rules, move.better)}: {move.better_verdict}."
    )
    return [*notes, comment] if judged else [Annotation(move.mark), *notes, comment]


def _without_ours(notes: list[Note]) -> list[Note]:
    kept = list(notes)
    for note in notes:
        # Another program may have wrapped the comment's lines.
        ours = isinstance(note, Comment) and _OUR_COMMENT.fullmatch(" ".join(note.text.split()))
        if ours:
            kept.remove(note)
            if not ours["withheld"] and Annotation(ours["mark"]) in kept:
                kept.remove(Annotation(ours["mark"]))
    return kept
