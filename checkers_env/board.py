"""The `Board` class: a single game that is played in whole moves, with text input and output."""

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from checkers_env.engine.game import refuse_other_layouts
from checkers_env.engine.records import Array
from checkers_env.moves import Move, move_engine
from checkers_env.notation.fen import read_fen, write_fen
from checkers_env.notation.move_text import (
    MAX_MOVE_LENGTH,
    as_sets,
    matching_moves,
    may_omit_landing,
    read_path,
)
from checkers_env.notation.refusals import IllegalMoveError, name_moves, why_illegal
from checkers_env.outcome import Outcome, outcome_by_rule
from checkers_env.pieces import Piece, game_from_pieces, opening_game, pieces_in
from checkers_env.render.scene import Scene
from checkers_env.render.text import scene_text
from checkers_env.rules import Color, Rules, opposite
from checkers_env.variants import Variant, get_rules, variant_name

if TYPE_CHECKING:  # these load Pillow
    from checkers_env.render.animation import Animation
    from checkers_env.render.picture import Arrows, Picture


class Board:
    """A position and the moves that led to it.

    `outcome()` reports when the rules allow a draw. As in a game over the board, where a draw has
    to be claimed, you can still play on.

    Args:
        variant: A rule set's name, or a `Rules`. The board starts in its initial position.
    """

    def __init__(self, variant: Variant = "american") -> None:
        rules = get_rules(variant)
        self._start(rules, opening_game(rules).take([0]))

    @classmethod
    def from_fen(cls, fen: str, variant: Variant = "american") -> Self:
        """Create a board from a position in FEN, such as `B:W14,16,K23:B9,11`.

        Raises:
            ValueError: The FEN is malformed, or the position is impossible under these rules.
        """
        rules = get_rules(variant)
        return cls.from_record(rules, game_from_pieces(rules, *read_fen(rules, fen)))

    @classmethod
    def from_record(cls, rules: Rules, record: Array) -> Self:
        """Wrap an array of one engine `Game`. The caller must not change the array afterwards."""
        if record["jumper"][0]:
            raise ValueError("a Board holds whole turns, and this game is in the middle of one")
        board = cls.__new__(cls)
        board._start(rules, record)
        return board

    @classmethod
    def from_history(cls, rules: Rules, records: Array, moves: Iterable[Move]) -> Self:
        """Like `from_record`, with one more record for each of the legal `moves` that followed."""
        board = cls.from_record(rules, records[:1])
        board._records, board._moves = list(records.reshape(-1, 1)), list(moves)
        return board

    def _start(self, rules: Rules, record: Array) -> None:
        self.rules, self._engine = rules, move_engine(rules)
        self._records = [record]  # one per position; never modified, so copies share them
        self._moves: list[Move] = []
        self._declared: Outcome | None = None
        self._routes: list[Move] | None = None

    @property
    def record(self) -> Array:
        """The present state as an array of one engine `Game`, for kernels to read."""
        return self._records[-1]

    @property
    def turn(self) -> Color:
        """The colour to move."""
        return self.rules.colors[self.record["player"][0]]

    @property
    def moves(self) -> tuple[Move, ...]:
        """The moves that have been played on this board, oldest first."""
        return tuple(self._moves)

    def pieces(self) -> dict[int, Piece]:
        """Return a dict from the number of each occupied square to its `Piece`."""
        return pieces_in(self.rules, self.record[0])

    def fen(self) -> str:
        """Return the position as FEN, such as `B:W14,16,K23:B9,11`."""
        return write_fen(self.rules.geometry, self.turn, self.pieces())

    def legal_moves(self) -> list[Move]:
        """Return the legal moves, sorted by the squares that they visit.

        Captures that take different routes between the same two squares are separate moves.
        """
        return self._legal_routes().copy()

    def parse_move(self, move: Move | str) -> Move:
        """Return the legal move that matches a `Move`, or text such as `9-13` or `9x27`.

        Raises:
            IllegalMoveError: The move is illegal or ambiguous. The message says why.
        """
        legal = self._legal_routes()
        if isinstance(move, Move):
            if id(move) in map(id, legal) or move in legal:  # comparing moves is far slower
                return move
        elif not isinstance(move, str):
            raise TypeError(f"a move is a Move or its text, not {move!r}")
        text = str(move)
        try:
            if not legal:
                raise ValueError(f"the game is over ({self.outcome()})")
            path = read_path(self.rules.geometry, text)
        except ValueError as error:
            raise IllegalMoveError(f"{text[:MAX_MOVE_LENGTH]!r} is illegal: {error}") from None
        matches = matching_moves(legal, as_sets(path), may_omit_landing(self.rules.geometry, text))
        if not matches:
            why = why_illegal(self.rules, self.turn, self.pieces(), legal, text)
            raise IllegalMoveError(f"{text!r} is illegal: {why}")
        if isinstance(move, Move):  # same text, but other captures or another board
            raise IllegalMoveError(
                f"{text!r} is illegal: it is a move of another game, "
                f"and differs from {name_moves(matches)} here"
            )
        if len(matches) > 1 and len({self._after(m).fen() for m in matches}) > 1:
            raise IllegalMoveError(f"{text!r} is ambiguous: it could be {name_moves(matches)}")
        return matches[0]

    def push(self, move: Move | str) -> Move:
        """Play a move, given as a `Move` or as text, and return it as a `Move`.

        Raises:
            IllegalMoveError: The move is illegal or ambiguous. The board is left unchanged.
        """
        move = self.parse_move(move)
        self._records.append(self._engine.after(self._records[-1], move))
        self._moves.append(move)
        self._routes = None
        return move

    def pop(self) -> Move:
        """Take back the last move and return it.

        This also undoes a resignation or an agreed draw that followed the move.

        Raises:
            IndexError: No move has been played.
        """
        if not self._moves:
            raise IndexError("there is no move to take back")
        self._records.pop()
        self._declared = self._routes = None
        return self._moves.pop()

    def actions(self, move: Move | str) -> list[int]:
        """Return the environment actions that play this legal move.

        A simple move is one action, and a capture is one action per jump.
        """
        return self._engine.hops_and_actions(self.record, self.parse_move(move))[1]

    def move_from_actions(self, actions: Iterable[int]) -> Move:
        """Return the legal move that a sequence of environment actions plays.

        This is the inverse of `actions`. It raises `IllegalMoveError` unless the actions make up
        exactly one whole move.
        """
        actions = list(map(operator.index, actions))
        for move in self._legal_routes():
            is_as_long = len(move.path) == len(actions) + 1
            if is_as_long and self._engine.hops_and_actions(self.record, move)[1] == actions:
                return move
        raise IllegalMoveError(f"the actions {actions} are not a whole legal turn in {self.fen()}")

    def replay(self, actions: Any) -> int:
        """Play the actions as far as they form whole legal moves. Return how many were played."""
        given = np.asarray(actions)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise TypeError(f"actions must be a list of integers, not {actions!r:.80}")
        if self._declared:
            return 0
        records, moves = self._engine.replay(self.record, given.astype(np.int64))
        if moves:
            self._records.extend(records.reshape(-1, 1))
            self._moves += moves
            self._routes = None
        return sum(len(move.path) - 1 for move in moves)

    def outcome(self) -> Outcome | None:
        """Return how the game ended, or None if it is not over."""
        return self._declared or outcome_by_rule(self.rules, self.record)

    def resign(self, color: Color | None = None) -> None:
        """End the game as a loss for `color`, by default the side to move."""
        if color not in (None, "black", "white"):
            raise ValueError(f"the side that resigns is 'black' or 'white', not {color!r}")
        self._declare(Outcome(opposite(color or self.turn), "resignation"))

    def agree_draw(self) -> None:
        """End the game as a draw by agreement."""
        self._declare(Outcome(None, "agreement"))

    def copy(self) -> Self:
        """Return an independent copy of the board, with the same move history."""
        board = self.root()
        board._records, board._moves = self._records.copy(), self._moves.copy()
        board._declared, board._routes = self._declared, self._routes
        return board

    __copy__ = copy

    def root(self) -> Self:
        """Return a new board at the position from which `moves` were played."""
        return self.from_record(self.rules, self._records[0])

    def scene(self) -> Scene:
        """The present position, as the renderers take it."""
        last_move = self._moves[-1] if self._moves else None
        return Scene.of_game(self.rules, self.record[0], last_move, self.outcome())

    def scenes(self) -> list[Scene]:
        """The start, and the position after each move."""
        earlier = [
            Scene.of_game(self.rules, record[0], move, outcome_by_rule(self.rules, record))
            for record, move in zip(self._records[:-1], [None, *self._moves], strict=False)
        ]
        return [*earlier, self.scene()]

    def picture(
        self, pixels: int = 512, *, flipped: bool = False, arrows: "Arrows" = ()
    ) -> "Picture":
        """Draw the position, to show in a notebook or to save as SVG or PNG.

        Args:
            pixels: The width and height of the picture.
            flipped: Put White at the top. By default Black is at the top.
            arrows: Legal moves to draw as arrows, or a dict from moves to weights between 0 and 1.
                A greater weight gives a thicker arrow.

        Returns:
            A picture with the methods `save(path)`, `svg()`, `png()` and `image()`.
        """
        from checkers_env.render.picture import Picture, arrow_weights

        return Picture(self.scene(), pixels, flipped, arrow_weights(arrows, self.parse_move))

    def animation(
        self, pixels: int = 512, *, flipped: bool = False, seconds: float = 0.7
    ) -> "Animation":
        """Animate the moves played so far, to show in a notebook or to save as a GIF.

        Args:
            pixels: The width and height of each frame.
            flipped: Put White at the top. By default Black is at the top.
            seconds: How long each move is shown.

        Returns:
            An animation with the methods `save(path)` and `gif()`.
        """
        from checkers_env.render.animation import Animation

        return Animation(self.scenes(), pixels, flipped, seconds)

    def __repr__(self) -> str:
        return f"Board.from_fen({self.fen()!r}, variant={variant_name(self.rules)!r})"

    def __str__(self) -> str:
        return scene_text(self.scene())

    def _repr_svg_(self) -> str:
        """The picture that a notebook shows."""
        return self.picture(384).svg()

    def _repr_png_(self) -> bytes:
        return self.picture(384).png()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_routes": None, "_engine": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        refuse_other_layouts(state["_records"][:1])
        vars(self).update(state, _engine=move_engine(state["rules"]))

    def _declare(self, outcome: Outcome) -> None:
        if not self._legal_routes():
            raise IllegalMoveError(f"the game is over ({self.outcome()})")
        self._declared, self._routes = outcome, None

    def _after(self, move: Move) -> Self:
        return self.from_record(self.rules, self._engine.after(self.record, move))

    def _legal_routes(self) -> list[Move]:
        if self._routes is None:
            self._routes = [] if self._declared else self._engine.legal_moves(self._records[-1])
        return self._routes


def require_board(given: object) -> Board:
    if not isinstance(given, Board):
        raise TypeError(f"expected a Board, not {type(given).__name__}; see Board.from_fen")
    return given
