"""Classic AlphaZero's rules: PUCT selection, Dirichlet noise, and visit counts as the policy.

Silver et al., "A general reinforcement learning algorithm that masters chess, shogi, and Go
through self-play", Science, 2018. `choices` are a node's edges.
"""

import math

from checkers_agents.search.tree import Node
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.records import Array
from checkers_env.engine.rng import random_fraction

_UNTRIED_PENALTY = 0.1  # an untried edge is taken to be this much worse than its node


@inlined
def choose_by_puct(node: Node, choices: Array, exploration: float) -> int:
    total = node.value
    for index in range(len(choices)):
        total += choices[index].value * choices[index].visits
    untried = total / (node.visits + 1) - _UNTRIED_PENALTY
    urge = exploration * math.sqrt(node.visits + 1)
    best, top = 0, -math.inf
    for index in range(len(choices)):
        edge = choices[index]
        value = edge.value if edge.visits else untried
        score = value + urge * edge.prior / (edge.visits + 1)
        if score > top:
            best, top = index, score
    return best


@inlined
def visit_shares(node: Node, choices: Array) -> None:
    """Leave each edge's share of the visits in its score, or its prior if there were none."""
    for index in range(len(choices)):
        edge = choices[index]
        edge.score = edge.visits / node.visits if node.visits else edge.prior


@outlined
def add_dirichlet_noise(
    choices: Array, alpha: float, share: float, rngs: Array, stream: int
) -> None:
    total = 0.0
    for index in range(len(choices)):
        choices[index].score = _gamma(alpha, rngs, stream) + 1e-30
        total += choices[index].score
    for index in range(len(choices)):
        edge = choices[index]
        edge.prior += share * (edge.score / total - edge.prior)


@inlined
def _gamma(shape: float, rngs: Array, stream: int) -> float:
    """Marsaglia and Tsang's sampler for `shape` + 1, scaled down to `shape`."""
    centre = shape + 2 / 3
    while True:
        radius = math.sqrt(-2 * math.log(random_fraction(rngs, stream)))
        normal = radius * math.cos(2 * math.pi * random_fraction(rngs, stream))
        cube = (1 + normal / math.sqrt(9 * centre)) ** 3
        threshold = math.log(random_fraction(rngs, stream))
        if cube > 0 and threshold < normal**2 / 2 + centre * (1 - cube + math.log(cube)):
            return centre * cube * random_fraction(rngs, stream) ** (1 / shape)
