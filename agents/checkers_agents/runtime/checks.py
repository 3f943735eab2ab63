"""The checks on what an agent is given, which bots and networks share."""

from numbers import Real
from typing import Any, cast

import numpy as np

from checkers_env import Games, IllegalMoveError
from checkers_env.engine.compiling import kernel
from checkers_env.engine.game import hops_of
from checkers_env.engine.hops import any_hops
from checkers_env.engine.records import Array


def checked_seconds(name: str, value: Any, most: int) -> float:
    """Return `value` as a Python number. NumPy numbers are accepted, and bools are not."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < cast(float, value) <= most:
        raise ValueError(f"{name} must be above 0 and at most {most}, not {value!r}")
    return cast(float, value.item() if isinstance(value, np.generic) else value)


def checked_number(name: str, value: Any, most: int) -> float:
    """From 0 to `most`. It may be NumPy's, but not a bool."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not 0 <= value <= most:
        raise ValueError(f"{name} must be from 0 to {most}, not {value!r}")
    return float(value)


def checked_switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def require_moves(games: Games) -> None:
    """Kernels trust that each game has a legal hop."""
    if (game := _first_without_moves(games.records)) < len(games):
        raise IllegalMoveError(f"there is no move to choose in game {game}")


@kernel
def _first_without_moves(games: Array) -> int:
    index = 0
    while index < len(games) and any_hops(hops_of(games[index])):
        index += 1
    return index
