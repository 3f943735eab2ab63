"""One recorded game."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from checkers_env.board import Board
from checkers_env.moves import Move
from checkers_env.pdn.customs import Result, read_result, rule_tags, write_result
from checkers_env.pdn.layout import custom_fen, lay_out, move_words
from checkers_env.pdn.notes import Note
from checkers_env.pdn.replay import replay_moves
from checkers_env.pdn.tags import names_rules
from checkers_env.rules import Rules

_DERIVED_TAGS = ("gametype", "variant", "setup", "fen", "result")


@dataclass(kw_only=True)
class PdnGame:
    """A recorded game, as `read_pdn` yields it and `write_pdn` takes it.

    `str(game)` gives the game as PDN (Portable Draughts Notation).

    Attributes:
        rules: The rule set, or None if the record's rules are unsupported or cannot be determined.
        tags: The PDN tags. When the game is written, the tags for the rules, the start position,
            the result and the ply count are derived from the other attributes.
        fen: The start position, or None for the initial position.
        moves: The main line, up to the first move that could not be replayed.
        notes: Comments, annotations and variations, keyed by the number of moves before them.
        result: "black", "white", "draw", or None if it is unknown.
        error: None if the game was read successfully. Otherwise a message with the game's number,
            the line and the cause.
        number: The game's position in its file, counting from 1.
        line: The line of the file on which the game begins.
        source: The game's original text. A game with an `error` is written back as this text.
        other_rules: For a game whose tags name no rules, the other rule sets that fit it as well as
            `rules` does.
        squares_renamed: Whether the record names its squares differently from how this library
            writes them. If so, `error` uses the record's names.
    """

    rules: Rules | None
    tags: dict[str, str] = field(default_factory=dict)
    fen: str | None = None
    moves: list[Move] = field(default_factory=list)
    notes: dict[int, list[Note]] = field(default_factory=dict)
    result: Result | None = None
    error: str | None = None
    number: int | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    source: str | None = field(default=None, compare=False, repr=False)
    other_rules: tuple[Rules, ...] = field(default=(), compare=False, repr=False)
    squares_renamed: bool = field(default=False, compare=False, repr=False)

    @classmethod
    def from_board(
        cls, board: Board, tags: Mapping[str, object] | None = None, *, result: Result | None = None
    ) -> Self:
        """Create a record of the game that was played on a board.

        Args:
            board: The board, with its move history.
            tags: PDN tags, such as `{"Event": "Club final"}`.
            result: The result of a forfeited or adjudicated game. The default is the board's
                outcome or, if the game is not over, the Result in `tags`.
        """
        named, root = {name: str(value) for name, value in (tags or {}).items()}, board.root()
        if result is None and (outcome := board.outcome()):
            result = outcome.winner or "draw"
        game = cls(
            rules=board.rules,
            tags=named,
            fen=None if root.fen() == Board(board.rules).fen() else root.fen(),
            moves=list(board.moves),
            result=result or read_result(board.rules, named.get("Result", "")),
        )
        game.tags = game._full_tags(root)
        return game

    def start(self) -> Board:
        """Return a board at the position before the first move.

        Raises:
            ValueError: The game has no rules, or its FEN is invalid.
        """
        if self.rules is None:
            raise ValueError(self.error or "this game has no rules")
        return Board(self.rules) if self.fen is None else Board.from_fen(self.fen, self.rules)

    def end(self) -> Board:
        """Return a board on which all of `moves` have been played."""
        return replay_moves(self.start(), self.moves).end()

    def text(self, *, long_captures: bool = False) -> str:
        """Return the game as PDN.

        A capture is written with only its first and last square, unless that is ambiguous. With
        `long_captures`, every capture lists all its landing squares.
        """
        if self.error is not None:
            if not self.source:
                raise ValueError(f"cannot write a game that was not read: {self.error}")
            return self.source
        start = self.start()
        words = move_words(start, self.moves, self.notes, long_captures)
        return lay_out(self._full_tags(start), [*words, write_result(start.rules, self.result)])

    def __str__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from checkers_env.render.animation import record_html  # which loads Pillow

        try:
            scenes = self.end().scenes()
        except ValueError as error:
            return record_html([], self.error or str(error), is_error=True)
        return record_html(scenes, self.error or self.text(), is_error=bool(self.error))

    def _full_tags(self, start: Board) -> dict[str, str]:
        rules, given = start.rules, {name.lower(): str(value) for name, value in self.tags.items()}
        tags = {
            name: text
            for name, text in self.tags.items()
            if name == "Result" or name.lower() not in _DERIVED_TAGS  # Result keeps its place
        }
        tags |= {name: str(len(self.moves)) for name in tags if name.lower() == "plycount"}
        tags["Result"] = write_result(rules, self.result)
        if self.result is None and read_result(rules, given.get("result", "")) is None:
            tags["Result"] = given.get("result", "*")  # such as 0-0, or the points of a tie-break
        if "variant" in given and not names_rules(given["variant"]):
            tags["Variant"] = given["variant"]
        tags |= rule_tags(rules)
        if self.fen is not None:
            tags |= {"SetUp": "1", "FEN": custom_fen(start)}
        return tags


def each_game(games: Iterable[PdnGame] | PdnGame) -> Iterator[PdnGame]:
    """A user's one game or many, each checked as it comes."""
    for game in games if isinstance(games, Iterable) else [games]:
        if not isinstance(game, PdnGame):
            raise TypeError(f"expected a PdnGame, as from PdnGame.from_board, not {game!r}")
        yield game
