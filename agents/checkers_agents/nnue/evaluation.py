"""An NNUE as the search's evaluation, and the pruning that suits one."""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np

from checkers_agents.alphabeta.evaluation import FADING_PLIES, SCORE_SCALE
from checkers_agents.alphabeta.search import Evaluation
from checkers_agents.alphabeta.selectivity import new_selectivity
from checkers_agents.alphabeta.state import DECIDED
from checkers_agents.nnue.quantized import Inference, Quantized, forward, new_inference
from checkers_env import Rules
from checkers_env.engine.compiling import inlined
from checkers_env.engine.position import Position, position_key
from checkers_env.engine.records import Array, dtype_of
from checkers_env.engine.rule_masks import RuleMasks

_CACHE_SIZE = 2**14  # positions; each iteration of a search meets most of the last one's again


class _CacheEntry:
    key: int
    score: Annotated[float, np.float64]


_CACHE_ENTRY = dtype_of(_CacheEntry)


def _logarithmic(factor: float) -> Callable[[int, int], int]:
    def reduction(depth: int, tried: int) -> int:
        return int(factor * math.log(depth) * math.log(tried + 1)) if min(depth, tried) >= 2 else 0

    return reduction


# The pruning was tuned by self-play.
_PRUNING = {"is_selective": 1, "futility_margin": 16, "killer_bonus": 2000}
_STEPPING_KINGS = new_selectivity(
    _logarithmic(0.6), **_PRUNING, quiet_margin=20, sacrifice_reduction=1, aspiration_margin=3
)
# These rule sets turn on combinations, so a sacrifice keeps its depth and a quiet hop loses more.
_FLYING_KINGS = new_selectivity(_logarithmic(0.4), **_PRUNING, quiet_margin=30, behind_margin=30)


class _ThreadState(NamedTuple):
    network: Inference
    cache: Array
    fading_plies: int


def nnue_evaluation(rules: Rules, weights: Quantized) -> Evaluation:
    # A fresh count must not fade a score, or each bootstrapped target would shrink it again.
    fading_plies = min(FADING_PLIES, 1 + 3 * (rules.ply_limit or 2 * FADING_PLIES) // 4)

    def new_state() -> _ThreadState:
        cache = np.zeros(_CACHE_SIZE, _CACHE_ENTRY)
        return _ThreadState(new_inference(weights), cache, fading_plies)

    selectivity = _STEPPING_KINGS if rules.kings == "step" else _FLYING_KINGS
    return Evaluation(evaluate, new_state, selectivity, first_iteration_nodes=2000)


@inlined
def evaluate(rules: RuleMasks, state: _ThreadState, position: Position, plies_left: int) -> int:
    """As with the handcrafted evaluation, a lead fades as a draw by count comes near."""
    key = position_key(position)
    cached = state.cache[key & (_CACHE_SIZE - 1)]
    if cached.key != key:
        cached.key, cached.score = key, SCORE_SCALE * forward(rules, state.network, position)
    score, plies = cached.score, state.fading_plies
    if plies_left < plies:
        score *= (3 * plies_left + plies) / (4 * plies)
    return round(score) if abs(score) < DECIDED // 2 else DECIDED // 2 * (1 if score > 0 else -1)
