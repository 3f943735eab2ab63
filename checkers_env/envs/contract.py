"""What the PettingZoo and Gymnasium environments agree on: spaces, sides and options."""

from collections.abc import Mapping
from operator import index
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from gymnasium import spaces

from checkers_env.engine.encoding import (
    BLOCKERS,
    FOE_KINGS,
    FOE_MEN,
    JUMPER,
    OWN_KINGS,
    OWN_MEN,
    REPEATED,
)
from checkers_env.engine.records import Array
from checkers_env.envs.starts import Plies, Starts, ply_range, start_views
from checkers_env.options import unknown_name
from checkers_env.rules import Rules

Observation = dict[str, Array]
Illegal = Literal["raise", "forfeit"]

_SIDES_SWAPPED = [FOE_MEN, FOE_KINGS, OWN_MEN, OWN_KINGS, JUMPER, BLOCKERS]


class Opening(NamedTuple):
    """How games begin, in the form that the engine's `restart` takes."""

    starts: Array
    fewest_plies: int
    most_plies: int


def opening_of(rules: Rules, starts: Starts, random_plies: Plies = 0) -> Opening:
    return Opening(start_views(rules, starts), *ply_range(random_plies))


def requested_opening(rules: Rules, options: Mapping[str, Any] | None) -> Opening | None:
    """The one position that the options of a `reset` ask for, if they do."""
    fen = options.get("fen") if options else None
    if fen is not None and not isinstance(fen, str):
        raise TypeError(f"the option 'fen' must be text, not {fen!r}")
    return None if fen is None else opening_of(rules, fen)


def observation_space(rules: Rules) -> spaces.Dict:
    return spaces.Dict(
        observation=spaces.Box(0, 1, rules.observation_shape, np.int8),
        action_mask=spaces.Box(0, 1, (rules.num_actions,), np.int8),
    )


def from_other_side(planes: Array) -> Array:
    """The same observations as the other player sees them."""
    turned = planes.copy()
    turned[..., :REPEATED] = planes[..., ::-1, ::-1, _SIDES_SWAPPED]
    return turned


def checked_illegal(illegal: Illegal) -> Illegal:
    if illegal not in get_args(Illegal):
        raise ValueError(unknown_name("value of illegal", str(illegal), get_args(Illegal)))
    return illegal


def checked_cap(name: str, cap: int | None) -> float:
    """A limit on steps, which is infinite for None."""
    if cap is not None and index(cap) < 1:
        raise ValueError(f"{name} must be 1 or more, or None, not {cap}")
    return float("inf") if cap is None else index(cap)
