"""The `Piece` class, and the conversion of pieces to and from the engine's records."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from checkers_env.engine.game import GAME
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import bitboard, rule_masks_of
from checkers_env.engine.stepping import set_up
from checkers_env.geometry import Geometry
from checkers_env.rules import Color, Rules, opposite


class Piece(NamedTuple):
    """A piece: its colour, "black" or "white", and whether it is a king."""

    color: Color
    king: bool = False


@cache
def squares_by_bit(geometry: Geometry, mover: Color) -> dict[int, int]:
    """The square that each bit stands for when `mover` is to move. Black's view is turned."""
    return {
        geometry.bit_index(square): square if mover == "white" else geometry.turned(square)
        for square in geometry.squares
    }


def game_from_pieces(rules: Rules, mover: Color, pieces: Mapping[int, Piece]) -> Array:
    """An array of one `Game` that starts from this position."""
    geometry = rules.geometry
    seen = {
        square if mover == "white" else geometry.turned(square): piece
        for square, piece in pieces.items()
    }
    game = np.zeros(1, GAME)
    game["own"] = bitboard(geometry, (s for s, piece in seen.items() if piece.color == mover))
    game["foe"] = bitboard(geometry, (s for s, piece in seen.items() if piece.color != mover))
    game["kings"] = bitboard(geometry, (s for s, piece in seen.items() if piece.king))
    game["player"] = rules.colors.index(mover)
    set_up(rule_masks_of(rules), game)
    return game


@cache
def opening_game(rules: Rules) -> Array:
    """An array of one `Game` at the usual start. It is shared, so copy it."""
    geometry = rules.geometry
    rows = range(rules.first_row, rules.first_row + rules.rows)
    black = [square for square in geometry.squares if geometry.cell(square)[0] in rows]
    white = map(geometry.turned, black)
    men = dict.fromkeys(black, Piece("black")) | dict.fromkeys(white, Piece("white"))
    return game_from_pieces(rules, rules.first, men)


def pieces_in(rules: Rules, game: np.void) -> dict[int, Piece]:
    """The pieces of a `Game` or `View`, by ascending square."""
    mover = rules.colors[game["player"]]
    own, foe, kings = int(game["own"]), int(game["foe"]), int(game["kings"])
    pieces = {
        square: Piece(mover if own >> index & 1 else opposite(mover), bool(kings >> index & 1))
        for index, square in squares_by_bit(rules.geometry, mover).items()
        if (own | foe) >> index & 1
    }
    return dict(sorted(pieces.items()))
