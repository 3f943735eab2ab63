"""An NNUE as the search's evaluation, and the pruning that suits one."""

import math
from typing import NamedTuple

import numpy as np

from checkers_agents.alphabeta.evaluation import FADING_PLIES, SCORE_SCALE
from checkers_agents.alphabeta.search import Evaluation
from checkers_agents.alphabeta.selectivity import new_selectivity
from checkers_agents.alphabeta.state import DECIDED
from checkers_agents.nnue.quantized import Inference, Quantized, forward, new_inference
from checkers_env import Rules
from checkers_env.engine.compiling import inlined
from checkers_env.engine.position import Position, position_key
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

# Each iteration revisits most of the previous one's positions. A larger score cache would not fit
# in the CPU cache. An entry is the key's high bits, with the score in its low bits.
_CACHE_SIZE, _SCORE_BITS = 2**13, 2**16 - 1
_MOST_SCORE = DECIDED // 2


def _reduction(depth: int, tried: int) -> int:
    return int(0.5 + 0.9 * math.log(depth) * math.log(tried + 1)) if depth else 0


# The pruning was tuned by self-play.
_PRUNING = {
    "is_selective": 1,
    "futility_margin": 16,
    "quiet_margin": 26,
    "principal_relief": 1,
    "aspiration_margin": 4,
    "killer_bonus": 2000,
}
_STEPPING_KINGS = new_selectivity(_reduction, **_PRUNING, sacrifice_reduction=1)
_FLYING_KINGS = new_selectivity(_reduction, **_PRUNING)  # games turn on sacrifices here


class _ThreadState(NamedTuple):
    network: Inference
    cache: Array
    fading_plies: int


def nnue_evaluation(rules: Rules, weights: Quantized) -> Evaluation:
    # Scores must not fade right after progress, or bootstrapped targets would keep shrinking.
    fading_plies = min(FADING_PLIES, 1 + 3 * (rules.ply_limit or 2 * FADING_PLIES) // 4)

    def new_state() -> _ThreadState:
        cache = np.zeros(_CACHE_SIZE, np.int64)
        return _ThreadState(new_inference(weights), cache, fading_plies)

    selectivity = _STEPPING_KINGS if rules.kings == "step" else _FLYING_KINGS
    return Evaluation(evaluate, new_state, selectivity, first_iteration_nodes=2000)


@inlined
def evaluate(rules: RuleMasks, state: _ThreadState, position: Position, plies_left: int) -> int:
    """As with the handcrafted evaluation, a lead fades as a draw by count comes near."""
    key = position_key(position)
    index, rest = key & (_CACHE_SIZE - 1), key & ~_SCORE_BITS
    if state.cache[index] & ~_SCORE_BITS != rest:
        output = SCORE_SCALE * forward(rules, state.network, position)
        state.cache[index] = rest + _MOST_SCORE + round(min(max(output, -_MOST_SCORE), _MOST_SCORE))
    score, plies = int(state.cache[index] & _SCORE_BITS) - _MOST_SCORE, state.fading_plies
    return round(score * (3 * plies_left + plies) / (4 * plies)) if plies_left < plies else score
