"""The squares of a board: their numbers, names, coordinates and bits."""

import re
from functools import cache

Cell = tuple[int, int]  # (row, column), from the top left

# Forward first, and ordered so that direction 3 - d is the reverse of d.
_DIAGONALS = ((-1, -1), (-1, 1), (1, -1), (1, 1))
_RANKS_AND_FILES = ((-1, 0), (0, -1), (0, 1), (1, 0))

_ALGEBRAIC = re.compile(r"[a-z](0|[1-9][0-9]?)")


class Geometry:
    """The playing squares, numbered from 1 row by row, with Black at the top."""

    def __init__(self, size: int, diagonal: bool) -> None:
        self.size = size
        self.diagonal = diagonal
        self.directions = _DIAGONALS if diagonal else _RANKS_AND_FILES
        self._cells = [
            (row, column)
            for row in range(size)
            for column in range(size)
            if (row + column) % 2 or not diagonal
        ]
        self.squares = range(1, len(self._cells) + 1)
        self._square_at = dict(zip(self._cells, self.squares, strict=True))
        self._by_name = {self.algebraic(square): square for square in self.squares}

    def __reduce__(self) -> tuple[object, ...]:
        return geometry_of, (self.size, self.diagonal)

    def cell(self, square: int) -> Cell:
        return self._cells[square - 1]

    def square_at(self, row: int, column: int) -> int | None:
        """None off the board, and on a light square that is not played on."""
        return self._square_at.get((row, column))

    def ray(self, square: int, direction: int) -> list[int]:
        """The squares from `square` to the edge, nearest first."""
        (row, column), (down, right) = self.cell(square), self.directions[direction]
        cells = ((row + n * down, column + n * right) for n in range(1, self.size))
        return [self._square_at[cell] for cell in cells if cell in self._square_at]

    def turned(self, square: int) -> int:
        """The square's number once the board is turned half round."""
        return len(self.squares) + 1 - square

    def bit_index(self, square: int) -> int:
        """A spare bit after every second row makes each diagonal step one constant shift."""
        return square - 1 + ((square - 1) // self.size if self.diagonal else 0)

    def algebraic(self, square: int) -> str:
        row, column = self.cell(square)
        return f"{chr(ord('a') + column)}{self.size - row}"

    def name(self, square: int) -> str:
        """The usual name: a number, or algebraic where all squares are played on."""
        return str(square) if self.diagonal else self.algebraic(square)

    def parse(self, name: str) -> int:
        """The square with this number or algebraic name."""
        name = name.strip().lower()
        if name in self._by_name:
            return self._by_name[name]
        if name.isascii() and name.isdigit():
            if not self.diagonal:
                raise ValueError(f"squares on this board are named like c3, not {name}")
            if len(name) > 3 or int(name) not in self.squares:
                raise ValueError(f"square {name} is off the board (1-{len(self.squares)})")
            return int(name)
        if not _ALGEBRAIC.fullmatch(name):
            raise ValueError(f"{name!r} is not a square")
        if ord(name[0]) - ord("a") < self.size and 1 <= int(name[1:]) <= self.size:
            raise ValueError(f"{name} is a light square")
        raise ValueError(f"square {name} is off the board")


@cache
def geometry_of(size: int, diagonal: bool) -> Geometry:
    return Geometry(size, diagonal)
