"""Pattern inputs: each arrangement of men in a window of the board has a row of weights.

An arrangement is a number in base 3, with a digit for each square: no man, the mover's or the other
side's. So it is a sum over the pieces, and is updated as an accumulator is.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from checkers_agents.networks.vectors import SHORTS, aligned
from checkers_env import Rules, variant_name
from checkers_env.engine.records import Array

PIECE_KINDS = 4  # the mover's men, its kings, the other side's kings and its men
PATTERN_GAIN = np.float32(0.25)  # Adam takes long steps on a row that it seldom sees

_MOST_SQUARES = 9  # whose arrangements fit in int16


class Windows(NamedTuple):
    total: int
    arrangements: int  # of each
    digits: Array  # int16 (input, SHORTS), flat: what a piece adds to each window's arrangement


@cache
def windows_of(rules: Rules, shape: tuple[int, ...]) -> Windows:
    """Windows of so many rows and columns, at every second column and row.

    One with an odd number of rows starts at every row. With no shape there are none.
    """
    geometry, windows = rules.geometry.canonical, []
    if shape:
        rows, columns = shape
        tops = range(0, rules.size - rows + 1, 2 - rows % 2)
        for top, left in product(tops, range(0, rules.size - columns + 1, 2)):
            cells = product(range(top, top + rows), range(left, left + columns))
            windows.append([square for cell in cells if (square := geometry.square_at(*cell))])
    squares = max(map(len, windows), default=0)
    if shape and not (0 < len(windows) <= SHORTS and squares <= _MOST_SQUARES):
        raise ValueError(
            f"network.patterns must give 1 to {SHORTS} windows of at most {_MOST_SQUARES} playing "
            f"squares, and in {variant_name(rules)} {shape} gives {len(windows)} windows of "
            f"{squares} squares"
        )
    digits = np.zeros((PIECE_KINDS, len(geometry.squares), SHORTS))
    for number, window in enumerate(windows):
        for place, square in enumerate(window):
            digits[[0, -1], square - 1, number] = 3**place, 2 * 3**place
    return Windows(len(windows), 3**squares, aligned(digits, np.int16))
