"""Matching a game's written moves to legal moves, in one kernel call per game."""

import re
from collections.abc import Sequence
from functools import lru_cache
from struct import pack

import numpy as np

from checkers_env.board import Board
from checkers_env.engine.game import GAME
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_of
from checkers_env.engine.turns import OUT_OF_ROOM, TURN
from checkers_env.geometry import Geometry
from checkers_env.moves import Move, empty_rows, move_engine
from checkers_env.notation.move_text import as_sets, matching_moves, may_omit_landing, read_path
from checkers_env.notation.refusals import IllegalMoveError, name_moves
from checkers_env.pdn.following import AMBIGUOUS, FINISHED, LINK, follow, play_out
from checkers_env.pdn.tokens import MOVE, plain_spelling
from checkers_env.pdn.viewpoints import USUAL, Viewpoint

_MOVES_REMEMBERED = 8192
_QUOTED_LENGTH = 40
_MOVE = re.compile(MOVE, re.VERBOSE)
_FILE_ALONE = re.compile(r"([a-j])[-x:]?(?=[a-j])")  # the Russian cd4 leaves out the first rank
_ALGEBRAIC = re.compile(r"[a-j]\d+")
_SQUARE_NUMBER = re.compile(r"(?<![a-j\d])\d++(?! others)")
_NO_MOVE = pack("4q", 2, 0, 0, 0)


class Replay:
    """Replays `written` from `start` as far as possible. `plies` is the number of moves played."""

    def __init__(self, start: Board, written: Sequence[str], view: Viewpoint = USUAL) -> None:
        self.start, self._written, self.view = start, written, view
        geometry = start.rules.geometry
        ours = written if view == USUAL else [view.move(geometry, text) for text in written]
        squares = np.frombuffer(b"".join([_packed(geometry, text) for text in ours]), np.int64)
        inputs = rule_masks_of(start.rules), start.record, start.turn == "black", squares
        chosen, rows = np.empty(len(written), np.int64), empty_rows(len(written) + 1)
        room, verdict = len(written) + 128, OUT_OF_ROOM
        while verdict == OUT_OF_ROOM:
            self._turns, self._links = np.empty(room, TURN), np.empty(room, LINK)
            verdict, self.plies = follow(*inputs, self._turns, self._links, chosen, rows)
            room *= 4
        self.ambiguous, self.finished = verdict == AMBIGUOUS, verdict == FINISHED
        self.whole = self.plies == len(written)
        self._chosen, self._rows = chosen[: self.plies], rows[: self.plies]

    def moves(self) -> list[Move]:
        return move_engine(self.start.rules).moves_in(self._rows)

    def positions(self) -> list[tuple[int, int, int]]:
        """The bitboards after each move."""
        return self._turns.take(self._chosen)[["own", "foe", "kings"]].tolist()

    def end(self) -> Board:
        """A board on which the moves have been played."""
        rules, records = self.start.rules, np.empty(self.plies + 1, GAME)
        play_out(rule_masks_of(rules), self.start.record, self._turns, self._chosen, records)
        return Board.from_history(rules, records, self.moves())

    def hops(self) -> Array:
        """The engine's hops of all the moves, in order."""
        turns = self._turns.take(self._chosen)
        return turns["hops"][np.arange(turns["hops"].shape[1]) < turns["length"][:, None]]

    def named_by_ends(self) -> list[bool]:
        """For each move, whether its first and last square tell the position that it leads to."""
        return (self._links["by_ends"][self._chosen] != 0).tolist()

    def fault(self) -> str:
        """What is wrong with the first move that was not played."""
        board = self.end()
        written, geometry = self._written[self.plies], board.rules.geometry
        named = f"ply {self.plies + 1}: {written[:_QUOTED_LENGTH]!r}"
        if not _MOVE.fullmatch(written):
            return f"{named} is not a move"
        text = self.view.move(geometry, written)
        try:
            squares = _squares(geometry, text)
        except ValueError as error:
            return f"{named} is illegal: {_ALGEBRAIC.sub(self._as_written, str(error))}"
        why = self._why_not(board, text, squares)
        if text[0].isalpha():  # speak of the squares as the record does
            why = _SQUARE_NUMBER.sub(lambda square: geometry.algebraic(int(square[0])), why)
        why = (_ALGEBRAIC if text[0].isalpha() else _SQUARE_NUMBER).sub(self._as_written, why)
        return f"{named} is {why}"

    def _as_written(self, square: re.Match[str]) -> str:
        return self.view.square(self.start.rules.geometry, square[0])

    def _why_not(self, board: Board, text: str, squares: list[int]) -> str:
        legal = board.legal_moves()
        if self.ambiguous:
            fitting = matching_moves(legal, squares, may_omit_landing(board.rules.geometry, text))
            return f"ambiguous, and later moves do not settle it: it could be {name_moves(fitting)}"
        if legal and _FILE_ALONE.match(text):
            return f"illegal: the legal moves are {name_moves(legal)}"
        try:
            board.parse_move(text)
        except IllegalMoveError as error:
            return str(error).partition("' is ")[2]
        raise AssertionError(f"the replay refused {text!r}, which {board!r} accepts")


def replay_moves(start: Board, moves: Sequence[Move]) -> Replay:
    """The replay of moves that should be legal. IllegalMoveError if one is not."""
    replay = Replay(start, [str(move) for move in moves])
    if not replay.whole:
        raise IllegalMoveError(replay.fault())
    return replay


def _squares(geometry: Geometry, text: str) -> list[int]:
    """For each square that a plainly spelled move names, the set of those that it could be."""
    if not (short := _FILE_ALONE.match(text)):
        return as_sets(read_path(geometry, text))
    rest = text[short.end() :]
    landings = [geometry.parse(name) for name in re.findall(r"[a-j]\d+", rest)]
    on_file = [square for square in geometry.squares if geometry.algebraic(square)[0] == short[1]]
    if not on_file:
        raise ValueError(f"file {short[1]} is off the board")
    return [sum(as_sets(on_file)), *as_sets(landings)]


def _packed(geometry: Geometry, text: str) -> bytes:
    """A move as `follow` reads it. Text that is no move becomes one that nothing fits."""
    return (_pack_often if len(text) < _QUOTED_LENGTH else _pack)(geometry, text)


def _pack(geometry: Geometry, text: str) -> bytes:
    if not _MOVE.fullmatch(text):
        return _NO_MOVE
    text = plain_spelling(text)
    try:
        sets = _squares(geometry, text)
    except ValueError:
        return _NO_MOVE
    return pack(f"{len(sets) + 2}Q", len(sets), may_omit_landing(geometry, text), *sets)


_pack_often = lru_cache(_MOVES_REMEMBERED)(_pack)
