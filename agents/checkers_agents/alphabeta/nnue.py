"""An NNUE as the search's evaluation."""

from typing import Annotated, NamedTuple

import numpy as np

from checkers_agents.alphabeta.evaluation import FADING_PLIES, SCORE_SCALE
from checkers_agents.alphabeta.state import DECIDED
from checkers_agents.networks.nnue_quantized import Inference, Quantized, forward, new_inference
from checkers_env import Rules
from checkers_env.engine.compiling import inlined
from checkers_env.engine.position import Position, position_key
from checkers_env.engine.records import Array, dtype_of
from checkers_env.engine.rule_masks import RuleMasks

_CACHED = 2**14  # positions; each iteration of a search meets most of the last one's again


class _Cached:
    key: int
    score: Annotated[float, np.float64]


_CACHE_ENTRY = dtype_of(_Cached)


class Evaluation(NamedTuple):
    """For one thread."""

    network: Inference
    cache: Array
    fading_plies: int


def new_evaluation(rules: Rules, weights: Quantized) -> Evaluation:
    # A fresh count must not fade a score, or each bootstrapped target would shrink it again.
    fading_plies = min(FADING_PLIES, 1 + 3 * (rules.ply_limit or 2 * FADING_PLIES) // 4)
    return Evaluation(new_inference(weights), np.zeros(_CACHED, _CACHE_ENTRY), fading_plies)


@inlined
def evaluate(rules: RuleMasks, evaluation: Evaluation, position: Position, plies_left: int) -> int:
    """As with the handcrafted evaluation, a lead fades as a draw by count comes near."""
    key = position_key(position)
    cached = evaluation.cache[key & (_CACHED - 1)]
    if cached.key != key:
        cached.key, cached.score = key, SCORE_SCALE * forward(rules, evaluation.network, position)
    score, plies = cached.score, evaluation.fading_plies
    if plies_left < plies:
        score *= (3 * plies_left + plies) / (4 * plies)
    return round(score) if abs(score) < DECIDED // 2 else DECIDED // 2 * (1 if score > 0 else -1)
