"""The positions with the most routes, the most legal hops and the longest captures.

They are the best that hill climbing found, and not proven records. Twenty hops is one, since no
side has more pieces. All the pieces are kings, and White is to move.
"""

from typing import NamedTuple

from checkers_env import Board

LOOSE = "international:must_take_most=false,captured_leave=at_once"


class Extreme(NamedTuple):
    variant: str
    measure: str  # "routes", "hops" or "length"
    size: int
    white: str
    black: str

    def board(self):
        white, black = ("K" + side.replace(" ", ",K") for side in (self.white, self.black))
        return Board.from_fen(f"W:W{white}:B{black}", self.variant)


_OPEN = "1 2 3 4 12 13 18 20 21 28 30 31", "5"
_TEN = "13 15 22 32", "1 6 8 10 11 17 18 19 20 25 26 27"
EXTREMES = [
    Extreme("american", "routes", 42, "3 9 10 11 17 18 19 20 25 26 27 28", "1"),
    Extreme("american", "length", 9, "1 4 17 28 29 32", "6 7 8 14 15 16 22 23 24"),
    Extreme("american6", "routes", 20, "4 5 6 11 12 17", "18"),
    Extreme("american6", "length", 4, "4 9 13 15 18", "5 6 8 11 12 16"),
    Extreme("german", "routes", 68, "1 2 3 4 5 12 20 28", "9 10 11 17 18 19 25 26 27"),
    Extreme("german", "hops", 65, *_OPEN),
    Extreme("german", "length", 9, "2 4 13 20 21 27 31", "5 7 8 9 14 15 16 18 22 23 24 32"),
    Extreme("russian", "routes", 96, "1 2 4 5 28 32", "7 8 9 15 16 17 25 26 27"),
    Extreme("russian", "hops", 65, *_OPEN),
    Extreme("russian", "length", 10, *_TEN),
    Extreme("brazilian", "routes", 65, *_OPEN),
    Extreme("brazilian", "length", 10, *_TEN),
    Extreme(
        "international",
        "routes",
        411,
        "2 3 4 5 6 26 36 38 46",
        "8 9 10 12 17 20 24 27 29 32 33 42 43",
    ),
    Extreme("international", "hops", 124, "1 2 3 4 5 6 15 16 25 26 35 36 41 45 47 48 49 50", "46"),
    Extreme(
        "international",
        "length",
        16,
        "1 4 6 10 15",
        "7 8 14 17 19 20 21 22 23 26 30 31 32 33 34 41 42 43 44",
    ),
    Extreme("turkish", "routes", 4290, "b1 f3", "d1 f1 a2 c2 b3 e3 g3 d4 h4 b6 a7 e7 h7 c8 f8"),
    Extreme("turkish", "hops", 143, "b1 c1 h1 a2 g2 d3 f4 a5 h5 e6 b7 f7 c8 d8 g8 h8", "a1"),
    Extreme(
        "turkish", "length", 16, "a4 b4 g4 a5 a6", "d1 f1 c2 h2 b3 e3 g3 c4 d5 e5 f5 h5 b6 d6 g7 b8"
    ),
    Extreme(
        LOOSE,
        "routes",
        21581,
        "6 25 36 48 50",
        "7 8 9 10 14 17 18 20 21 28 29 30 31 32 34 39 40 41 42 43",
    ),
    Extreme(
        LOOSE,
        "length",
        20,
        "1 2 4 5 26 28 46",
        "8 9 10 11 12 14 18 19 20 21 23 31 32 34 37 39 41 42 43 44",
    ),
]
