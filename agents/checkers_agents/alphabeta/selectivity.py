"""How far a search prunes, reduces and extends. `HANDCRAFTED` is part of `alphabeta`'s version."""

from collections.abc import Callable

import numpy as np

from checkers_agents.alphabeta.state import NO_WINDOW, REDUCTION_TABLE, SELECTIVITY, WIN
from checkers_env.engine.records import Array


def new_selectivity(reduction: Callable[[int, int], int], **settings: int) -> Array:
    """An array of one `Selectivity`. `reduction` takes a node's depth and the hops tried there."""
    record, size = np.zeros(1, SELECTIVITY), range(REDUCTION_TABLE)
    record["reductions"] = [[reduction(depth, tried) for tried in size] for depth in size]
    off = {"quiet_margin": WIN, "aspiration_margin": NO_WINDOW}
    for name, value in (off | settings).items():
        record[name] = value
    return record


def _in_two_steps(depth: int, tried: int) -> int:
    return 2 if tried >= 4 and depth >= 5 else 1 if tried >= 2 and depth >= 3 else 0


FULL_WIDTH = new_selectivity(lambda _depth, _tried: 0)
HANDCRAFTED = new_selectivity(_in_two_steps, is_selective=1, futility_margin=25)
