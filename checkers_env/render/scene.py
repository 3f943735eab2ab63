"""What there is to see of a game, whatever it is drawn with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from checkers_env.moves import Move
from checkers_env.outcome import Outcome
from checkers_env.pieces import Piece, pieces_in, squares_by_bit
from checkers_env.rules import Color, Rules


@dataclass(frozen=True)
class Scene:
    """A position between turns or in mid-capture, with squares as numbers."""

    rules: Rules
    turn: Color
    pieces: dict[int, Piece]
    jumper: int | None  # the piece that must go on capturing
    blockers: tuple[int, ...]  # pieces captured in this turn that have yet to leave
    last_move: Move | None  # in mid-capture, the hops so far
    outcome: Outcome | None

    @classmethod
    def of_game(
        cls,
        rules: Rules,
        game: np.void,
        last_move: Move | None = None,
        outcome: Outcome | None = None,
    ) -> Self:
        turn = rules.colors[game["player"]]
        by_bit = squares_by_bit(rules.geometry, turn)

        def squares(field: str) -> tuple[int, ...]:
            bits = int(game[field])
            return tuple(sorted(square for index, square in by_bit.items() if bits >> index & 1))

        jumper = next(iter(squares("jumper")), None)
        blockers = squares("blockers") if rules.captured_leave == "after_turn" else ()
        return cls(rules, turn, pieces_in(rules, game), jumper, blockers, last_move, outcome)

    @property
    def caption(self) -> str:
        if self.outcome:
            return str(self.outcome)
        if self.jumper:
            return f"{self.turn.title()} jumps on from {self.rules.geometry.name(self.jumper)}"
        after = f" after {self.last_move}" if self.last_move else ""
        return f"{self.turn.title()} to move{after}"
