"""How far each kind of search prunes, reduces and extends.

Those for an NNUE were tuned by self-play. The handcrafted one is part of version 1 of `alphabeta`.
"""

import math
from collections.abc import Callable

import numpy as np

from checkers_agents.alphabeta.state import NO_WINDOW, REDUCTION_TABLE, SELECTIVITY, WIN
from checkers_env.engine.records import Array


def _selectivity(reduction: Callable[[int, int], int], **settings: int) -> Array:
    """An array of one `Selectivity`. `reduction` takes a node's depth and the hops tried there."""
    record, size = np.zeros(1, SELECTIVITY), range(REDUCTION_TABLE)
    record["reductions"] = [[reduction(depth, tried) for tried in size] for depth in size]
    off = {"quiet_margin": WIN, "behind_margin": WIN, "aspiration_margin": NO_WINDOW}
    for name, value in (off | settings).items():
        record[name] = value
    return record


def _in_two_steps(depth: int, tried: int) -> int:
    return 2 if tried >= 4 and depth >= 5 else 1 if tried >= 2 and depth >= 3 else 0


def _logarithmic(slope: float) -> Callable[[int, int], int]:
    def reduction(depth: int, tried: int) -> int:
        return int(slope * math.log(depth) * math.log(tried + 1)) if min(depth, tried) >= 2 else 0

    return reduction


FULL_WIDTH = _selectivity(lambda _depth, _tried: 0)
HANDCRAFTED = _selectivity(_in_two_steps, is_selective=1, futility_margin=25)

_NNUE = {"is_selective": 1, "futility_margin": 16, "killer_bonus": 2000}
NNUE_STEPPING_KINGS = _selectivity(
    _logarithmic(0.6), **_NNUE, quiet_margin=20, sacrifice_reduction=1, aspiration_margin=3
)
# These rule sets turn on combinations, so a sacrifice keeps its depth and a quiet hop loses more.
NNUE_FLYING_KINGS = _selectivity(_logarithmic(0.4), **_NNUE, quiet_margin=30, behind_margin=30)
