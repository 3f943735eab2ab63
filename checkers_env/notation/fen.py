"""Positions as FEN, such as `B:W14,16,K23:B9,11`."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from checkers_env.geometry import Geometry
from checkers_env.pieces import Piece
from checkers_env.rules import Color, Rules

MAX_FEN_LENGTH = 2000

Setup = tuple[Color, dict[int, Piece]]  # the side to move and the pieces

_COLORS: dict[str, Color] = {"W": "white", "B": "black"}
_AS_TAG = re.compile(r"\[\s*FEN(.*)\]", re.IGNORECASE | re.DOTALL)
_HUB = re.compile(r"[WB][wbWBe]{8,}")
_HUB_PIECES = {letter: Piece(_COLORS[letter.upper()], king=letter.isupper()) for letter in "wbWB"}
_NUMBERED = re.compile(r"(?::\s*[WB]|,)\s*K?\s*\d", re.IGNORECASE)
_CAPTURED = re.compile(r"(?::\s*[WB]|,)\s*([GP](?:[a-j]|(?P<number>))\d+)")
_MOVE_COUNTER = re.compile(r"[HF]\d+", re.IGNORECASE)  # some sites append these


def write_fen(geometry: Geometry, mover: Color, pieces: Mapping[int, Piece]) -> str:
    order = [s for s in _ascending(geometry, by_name=not geometry.diagonal) if s in pieces]
    sides = (
        letter
        + ",".join(
            "K" * pieces[square].king + geometry.name(square)
            for square in order
            if pieces[square].color == color
        )
        for letter, color in _COLORS.items()
    )
    return ":".join((mover[0].upper(), *sides))


def read_fen(rules: Rules, fen: str, view: Callable[[Setup], Setup] | None = None) -> Setup:
    """Parse a FEN, or raise ValueError. `view` converts one written from another viewpoint."""
    if not isinstance(fen, str):
        raise TypeError(f"a FEN is text, not {type(fen).__name__}")
    if len(fen) > MAX_FEN_LENGTH:
        raise ValueError(f"bad FEN: it is longer than {MAX_FEN_LENGTH} characters")
    bare = fen.lstrip("\N{BYTE ORDER MARK}").strip()
    bare = (tag[1] if (tag := _AS_TAG.fullmatch(bare)) else bare).strip().strip('"').rstrip(". ")
    try:
        setup = (_parse_hub if _HUB.fullmatch(bare) else _parse)(rules.geometry, bare)
        mover, pieces = view(setup) if view else setup
        _check_possible(rules, pieces, _names_as_in(rules.geometry, bare))
    except ValueError as error:
        raise ValueError(f"bad FEN {fen!r}: {error}") from None
    return mover, pieces


def has_numbers(fen: str) -> bool:
    """Whether a FEN numbers its squares. Otherwise they are algebraic."""
    return bool(_NUMBERED.search(fen) or _HUB.search(fen))


def _names_as_in(geometry: Geometry, fen: str) -> Callable[[int], str]:
    return geometry.name if has_numbers(fen) else geometry.algebraic


def _parse_hub(geometry: Geometry, text: str) -> Setup:
    """The side to move, and then a letter for each square."""
    if len(text) - 1 != len(geometry.squares):
        raise ValueError(f"it gives {len(text) - 1} squares, not {len(geometry.squares)}")
    letters = enumerate(text[1:], 1)
    return _COLORS[text[0]], {at: _HUB_PIECES[letter] for at, letter in letters if letter != "e"}


def _parse(geometry: Geometry, fen: str) -> Setup:
    for mark in _CAPTURED.finditer(fen):
        if mark["number"] is None or has_numbers(fen):  # among algebraic names, G7 is a square
            raise ValueError(
                f"{mark[1][0]} in {mark[1]} is lidraughts' mark of a captured piece, "
                "so the position is in the middle of a turn"
            )
    turn, *sides = map(str.strip, fen.split(":"))
    if turn == "W" and sides[:1] in (["W"], ["B"]) and [s[:1] for s in sides[1:3]] == ["W", "B"]:
        turn, *sides = sides  # old versions of py-draughts begin with a W too many
    if turn.upper() not in _COLORS:
        raise ValueError("it must start with the side to move, B or W, and a colon")
    pieces: dict[int, Piece] = {}
    listed: set[Color] = set()
    for side in sides:
        if not side or _MOVE_COUNTER.fullmatch(side):
            continue
        color = _COLORS.get(side[0].upper())
        if color is None:
            raise ValueError(f"a list of pieces must start with W or B, not {side[0]!r}")
        if color in listed:
            raise ValueError(f"{color.title()}'s pieces are listed twice")
        listed.add(color)
        for square, king in _listed_squares(geometry, side[1:]):
            if square in pieces:
                name = _names_as_in(geometry, fen)(square)
                raise ValueError(f"two pieces stand on square {name}")
            pieces[square] = Piece(color, king)
    return _COLORS[turn.upper()], pieces


def _listed_squares(geometry: Geometry, listing: str) -> Iterator[tuple[int, bool]]:
    for item in filter(None, map(str.strip, listing.split(","))):
        king = item[0] in "Kk"
        start, dash, stop = item[king:].partition("-")
        order = _ascending(geometry, by_name=not start.strip().isdigit())
        first = order.index(geometry.parse(start))
        last = order.index(geometry.parse(stop.lstrip("Kk ") if king else stop)) if dash else first
        if last < first:
            raise ValueError(f"the range {item} runs backward")
        for square in order[first : last + 1]:
            yield square, king


@cache
def _ascending(geometry: Geometry, by_name: bool) -> list[int]:
    """By number, or by algebraic name: a1, b1, ... h8."""
    if not by_name:
        return list(geometry.squares)
    return sorted(geometry.squares, key=lambda s: (-geometry.cell(s)[0], geometry.cell(s)[1]))


def _check_possible(
    rules: Rules, pieces: Mapping[int, Piece], name_of: Callable[[int], str]
) -> None:
    if not pieces:
        raise ValueError("there are no pieces")
    for color in rules.colors:
        number = sum(piece.color == color for piece in pieces.values())
        if number > rules.men_per_side:
            raise ValueError(
                f"{color.title()} has {number} pieces, and a side starts with {rules.men_per_side}"
            )
    for square, piece in pieces.items():
        if not piece.king and rules.crowns(piece.color, square):
            name = name_of(square)
            raise ValueError(
                f"the {piece.color} man on {name} stands on its crowning row; write K{name}"
            )
