"""What the environments agree on: spaces, sides, arguments and copies."""

import copy
import sys
from typing import Self

import numpy as np
from gymnasium import spaces

from checkers_env.devices.locking import Lockable
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import NEVER
from checkers_env.options import whole_number
from checkers_env.rules import Rules

Observation = dict[str, Array]


class NoSharedGames(Lockable):
    """Makes `copy.copy` deep, since a step of a shallow copy would move the original's games."""

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


def observation_space(rules: Rules) -> spaces.Dict:
    return spaces.Dict(
        observation=spaces.Box(0, 1, rules.observation_shape, np.int8),
        action_mask=spaces.Box(0, 1, (rules.num_actions,), np.int8),
    )


def checked_cap(name: str, cap: int | None) -> int:
    """Validate a step limit. None becomes a limit that is never reached."""
    return NEVER if cap is None else min(whole_number(name, cap, 1, sys.maxsize), NEVER)
