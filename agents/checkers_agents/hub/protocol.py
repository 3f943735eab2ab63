"""Hub's lines, positions and moves, after version 2 of the protocol in Scan's protocol.txt.

The protocol was written for 50 squares. Other boards have as many letters as playing squares.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from checkers_env import Board, IllegalMoveError, Move, Piece, Rules, variant_name
from checkers_env.notation.fen import write_fen

MAX_LINE = 2**16  # bytes

_ARGUMENT = re.compile(r"""([^\s="]+)(?:\s*=\s*(?:"([^"]*)"|([^\s"]*)))?""")
_PIECES = {
    "w": Piece("white", False),
    "W": Piece("white", True),
    "b": Piece("black", False),
    "B": Piece("black", True),
}
_LETTERS = {piece: letter for letter, piece in _PIECES.items()}


class Message(NamedTuple):
    command: str
    arguments: dict[str, str]  # a flag's value is empty


def parse(line: str) -> Message:
    command, *rest = line.split(maxsplit=1) or [""]
    found = _ARGUMENT.findall("".join(rest))
    return Message(command, {name: quoted or bare for name, quoted, bare in found})


def line_of(command: str, **arguments: object) -> str:
    """A name's underscores become dashes. The protocol cannot escape a quote or a line's end."""
    words = [command]
    for name, value in arguments.items():
        text = " ".join(str(value).replace('"', "'").split())
        is_bare = re.fullmatch(r"[^\s=]+", text)
        words.append(name.replace("_", "-") + (f"={text}" if is_bare else f'="{text}"'))
    return " ".join(words)


def position_text(board: Board) -> str:
    pieces = board.pieces()
    letters = (_LETTERS[pieces[s]] if s in pieces else "e" for s in board.rules.geometry.squares)
    return board.turn[0].upper() + "".join(letters)


def read_position(rules: Rules, text: str) -> Board:
    squares = rules.geometry.squares
    if not re.fullmatch(f"[WB][wWbBe]{{{len(squares)}}}", text):
        raise ValueError(
            f"a position of {variant_name(rules)} is W or B and then {len(squares)} of the letters "
            f"w, W, b, B and e, not {text[:80]!r}"
        )
    pieces = {s: _PIECES[letter] for s, letter in enumerate(text[1:], 1) if letter != "e"}
    fen = write_fen(rules.geometry, "white" if text[0] == "W" else "black", pieces)
    return Board.from_fen(fen, rules)


def _squares(move: Move) -> tuple[int, ...]:
    """A capture is its two ends and then the captured squares."""
    return move.path[0], move.path[-1], *sorted(move.captures)


def move_text(move: Move) -> str:
    return ("x" if move.captures else "-").join(map(str, _squares(move)))


def read_move(board: Board, text: str) -> Move:
    with suppress(ValueError):
        origin, end, *captures = map(int, re.split("[-x]", text))
        for move in board.legal_moves():
            if _squares(move) == (origin, end, *sorted(captures)):
                return move
    legal = " ".join(dict.fromkeys(map(move_text, board.legal_moves()))) or "none"
    raise IllegalMoveError(f"{text[:80]!r} is illegal; the legal moves are {legal}")
