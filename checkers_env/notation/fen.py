"""Positions as FEN, such as `B:W14,16,K23:B9,11`."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from checkers_env.geometry import Geometry
from checkers_env.pieces import Piece
from checkers_env.rules import Color, Rules

MAX_FEN_LENGTH = 2000

_COLORS: dict[str, Color] = {"W": "white", "B": "black"}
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


def read_fen(rules: Rules, fen: str) -> tuple[Color, dict[int, Piece]]:
    """The side to move and the pieces. ValueError names what is wrong."""
    if not isinstance(fen, str):
        raise TypeError(f"a FEN is text, not {type(fen).__name__}")
    if len(fen) > MAX_FEN_LENGTH:
        raise ValueError(f"bad FEN: it is longer than {MAX_FEN_LENGTH} characters")
    try:
        mover, pieces = _parse(rules.geometry, fen)
        _check_possible(rules, pieces)
    except ValueError as error:
        raise ValueError(f"bad FEN {fen!r}: {error}") from None
    return mover, pieces


def _parse(geometry: Geometry, fen: str) -> tuple[Color, dict[int, Piece]]:
    bare = fen.lstrip("\N{BYTE ORDER MARK}").strip().strip('"').rstrip(". ")
    turn, *sides = map(str.strip, bare.split(":"))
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
                raise ValueError(f"two pieces stand on square {geometry.name(square)}")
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
    """Numbers run down the board, and algebraic names run up it: a1, b1, ... h8."""
    return sorted(geometry.squares, key=lambda square: -geometry.cell(square)[0] * by_name)


def _check_possible(rules: Rules, pieces: Mapping[int, Piece]) -> None:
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
            name = rules.geometry.name(square)
            raise ValueError(
                f"the {piece.color} man on {name} stands on its crowning row; write K{name}"
            )
