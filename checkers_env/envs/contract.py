"""What the environments agree on: spaces, sides, arguments and copies."""

import copy
import sys
from typing import Literal, Self, get_args

import numpy as np
from gymnasium import spaces

from checkers_env.devices.locking import Lockable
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
from checkers_env.engine.rule_masks import NEVER
from checkers_env.options import unknown_name, whole_number
from checkers_env.rules import Rules

Observation = dict[str, Array]
Illegal = Literal["raise", "forfeit"]

_SIDES_SWAPPED = [FOE_MEN, FOE_KINGS, OWN_MEN, OWN_KINGS, JUMPER, BLOCKERS]


class NoSharedGames(Lockable):
    """Makes `copy.copy` deep, since a step of a shallow copy would move the original's games."""

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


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


def checked_cap(name: str, cap: int | None) -> int:
    """A limit on steps, which for None is never reached."""
    return NEVER if cap is None else min(whole_number(name, cap, 1, sys.maxsize), NEVER)
