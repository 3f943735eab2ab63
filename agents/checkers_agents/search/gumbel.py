"""Gumbel AlphaZero's rules for which edge to try, which hop to play and what policy to learn.

Danihelka, Guez, Schrittwieser and Silver, "Policy improvement by planning with Gumbel", ICLR 2022.
`choices` are a node's edges.
"""

import math

import numpy as np

from checkers_agents.search.tree import Node
from checkers_env.engine.compiling import inlined
from checkers_env.engine.records import Array
from checkers_env.engine.rng import random_fraction

_VISIT_OFFSET = 50  # the paper's c_visit


def halving_schedule(candidates: int, simulations: int) -> Array:
    """Sequential halving, as the visits that the root edge tried by each simulation has had.

    Row m is for a root with m candidates. Each phase visits those left equally often; the better
    half, having then been chosen first, are the only ones with enough visits for the next.
    """
    schedule = np.zeros((candidates + 1, simulations), np.int32)
    schedule[1] = np.arange(simulations)
    for start in range(2, candidates + 1):
        visits: list[int] = []
        left, level, phases = start, 0, math.ceil(math.log2(start))
        while len(visits) < simulations:
            for _ in range(max(1, simulations // (phases * left))):
                visits += [level] * left
                level += 1
            left = max(2, left // 2)
        schedule[start] = visits[:simulations]
    return schedule


@inlined
def gumbel_noise(rngs: Array, index: int) -> float:
    return -math.log(-math.log(random_fraction(rngs, index)))


@inlined
def _unvisited_value(node: Node, choices: Array) -> float:
    """The node's own value, mixed with those of its visited edges in proportion to their priors."""
    weight = total = 0.0
    for index in range(len(choices)):
        share = choices[index].prior + 1e-9 if choices[index].visits else 0.0
        weight += share
        total += share * choices[index].value
    return (node.value + node.visits * total / weight) / (node.visits + 1) if weight else node.value


@inlined
def _score(node: Node, choices: Array, value_scale: float) -> float:
    """Score each edge by its logit and its completed value. Returns the highest score."""
    fallback, most_visits, top = _unvisited_value(node, choices), 0, -math.inf
    for index in range(len(choices)):
        most_visits = max(most_visits, choices[index].visits)
    scale = (_VISIT_OFFSET + most_visits) * value_scale
    for index in range(len(choices)):
        edge = choices[index]
        edge.score = edge.logit + scale * (edge.value if edge.visits else fallback)
        top = max(top, edge.score)
    return top


@inlined
def improve_policy(node: Node, choices: Array, value_scale: float) -> None:
    """Leave the improved policy in the edges' scores."""
    top, total = np.float32(_score(node, choices, value_scale)), np.float32(0)
    for index in range(len(choices)):
        choices[index].score = math.exp(choices[index].score - top)
        total += choices[index].score
    for index in range(len(choices)):
        choices[index].score /= total


@inlined
def choose_at_root(
    root: Node, choices: Array, noise: Array, visits: int, value_scale: float
) -> int:
    """The best edge, noise included, of those with exactly `visits` visits."""
    _score(root, choices, value_scale)
    best, top = 0, -math.inf
    for index in range(len(choices)):
        score = choices[index].score + noise[index]
        if choices[index].visits == visits and score > top:
            best, top = index, score
    return best


@inlined
def choose_below_root(node: Node, choices: Array, value_scale: float) -> int:
    """The edge whose share of the visits lags furthest behind the improved policy."""
    if node.visits:
        improve_policy(node, choices, value_scale)
    best, top = 0, -math.inf
    for index in range(len(choices)):
        edge = choices[index]
        lag = edge.score - edge.visits / (node.visits + 1) if node.visits else edge.prior
        if lag > top:
            best, top = index, lag
    return best
