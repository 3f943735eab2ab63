"""Which edge a simulation takes, and which policy a search has found, by Gumbel's rule or PUCT.

Danihelka, Guez, Schrittwieser and Silver, "Policy improvement by planning with Gumbel", ICLR 2022.
Silver et al., "A general reinforcement learning algorithm that masters chess, shogi, and Go through
self-play", Science, 2018. `children` are a node's edges, and a choice is an index into them.
"""

import math

import numpy as np

from checkers_agents.search.config import Options
from checkers_agents.search.tree import NONE, Node, node_value
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.records import Array
from checkers_env.engine.rng import random_fraction

_C_VISIT = 50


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
def gumbel_root(options: Options, root: Node, children: Array, noise: Array, visits: int) -> int:
    """The best edge, noise included, of those with exactly `visits` visits."""
    _improve_logits(options, root, children)
    best, top = 0, -math.inf
    for index in range(len(children)):
        score = children[index].score + noise[index]
        if children[index].visits == visits and score > top:
            best, top = index, score
    return best


@inlined
def gumbel_interior(options: Options, node: Node, children: Array) -> int:
    """The edge whose share of the visits lags furthest behind the improved policy."""
    if node.visits:
        gumbel_policy(options, node, children)
    best, top = 0, -math.inf
    for index in range(len(children)):
        edge = children[index]
        lag = edge.score - edge.visits / (node.visits + 1) if node.visits else edge.prior
        if lag > top:
            best, top = index, lag
    return best


@inlined
def gumbel_policy(options: Options, node: Node, children: Array) -> None:
    """Leave the improved policy in the edges' scores."""
    top, total = np.float32(_improve_logits(options, node, children)), np.float32(0)
    for index in range(len(children)):
        children[index].score = math.exp(children[index].score - top)
        total += children[index].score
    for index in range(len(children)):
        children[index].score /= total


@inlined
def _improve_logits(options: Options, node: Node, children: Array) -> float:
    """Score each edge by its logit and its completed Q-value. Returns the highest score."""
    mixed, top = _mixed_value(node, children), -math.inf
    low, width = _q_range(options, children, mixed)
    scale = (_C_VISIT + most_visits(children)) * options.value_scale / width
    for index in range(len(children)):
        edge = children[index]
        edge.score = edge.logit + scale * ((edge.q if edge.visits else mixed) - low)
        top = max(top, edge.score)
    return top


@inlined
def _mixed_value(node: Node, children: Array) -> float:
    """The node's own value, mixed with its visited Q-values in proportion to their priors."""
    weight = total = 0.0
    for index in range(len(children)):
        share = children[index].prior + 1e-9 if children[index].visits else 0.0
        weight += share
        total += share * children[index].q
    return (node.value + node.visits * total / weight) / (node.visits + 1) if weight else node.value


@inlined
def most_visits(children: Array) -> int:
    most = 0
    for index in range(len(children)):
        most = max(most, children[index].visits)
    return most


@inlined
def _q_range(options: Options, children: Array, own: float) -> tuple[float, float]:
    """What to take from a Q-value, and what then to divide it by, for `rescale_values`."""
    if not options.rescale_values:
        return 0.0, 1.0
    low = high = own
    for index in range(len(children)):
        if children[index].visits:
            low, high = min(low, children[index].q), max(high, children[index].q)
    return low, max(high - low, 1e-8)


@inlined
def puct(options: Options, nodes: Array, node: Node, children: Array) -> int:
    """The best edge by PUCT, or NONE if each leads to a leaf that is pending or to a proof."""
    value, visits = node_value(node, children, options.lean), node.visits + 1
    low, width = _q_range(options, children, value)
    first_play_urgency = value - options.fpu_reduction
    if options.rescale_values:
        first_play_urgency = max(first_play_urgency, low)
    c_puct = options.exploration + 0.0
    if options.exploration_base:
        c_puct += math.log((visits + options.exploration_base + 1) / options.exploration_base)
    exploration = c_puct * math.sqrt(visits)
    best, top = NONE, -math.inf
    for index in range(len(children)):
        edge = children[index]
        if edge.visits and (nodes[edge.child].is_pending or nodes[edge.child].proof):
            continue
        q = edge.q if edge.visits else first_play_urgency
        score = (q - low) / width + exploration * edge.prior / (edge.visits + 1)
        if best == NONE or score > top:
            best, top = index, score
    return best


@inlined
def puct_policy(node: Node, children: Array) -> None:
    """Leave each edge's share of the visits in its score, or its prior if there were none."""
    for index in range(len(children)):
        edge = children[index]
        edge.score = edge.visits / node.visits if node.visits else edge.prior


@inlined
def sample_by_score(children: Array, noise: Array) -> int:
    """With Gumbel noise, an edge in proportion to its score. With none, the highest."""
    best, top = 0, -math.inf
    for index in range(len(children)):
        edge = children[index]
        score = math.log(edge.score + 1e-30) + noise[index] + 1e-4 * edge.prior
        if score > top:
            best, top = index, score
    return best


@outlined
def add_dirichlet_noise(options: Options, children: Array, rngs: Array, game: int) -> None:
    total = 0.0
    for index in range(len(children)):
        children[index].score = _gamma(options.dirichlet_alpha, rngs, game) + 1e-30
        total += children[index].score
    for index in range(len(children)):
        edge = children[index]
        edge.prior += options.dirichlet_share * (edge.score / total - edge.prior)


@inlined
def _gamma(shape: float, rngs: Array, game: int) -> float:
    """Marsaglia and Tsang's sampler for `shape` + 1, scaled down to `shape`."""
    centre = shape + 2 / 3
    while True:
        radius = math.sqrt(-2 * math.log(random_fraction(rngs, game)))
        normal = radius * math.cos(2 * math.pi * random_fraction(rngs, game))
        cube = (1 + normal / math.sqrt(9 * centre)) ** 3
        threshold = math.log(random_fraction(rngs, game))
        if cube > 0 and threshold < normal**2 / 2 + centre * (1 - cube + math.log(cube)):
            return centre * cube * random_fraction(rngs, game) ** (1 / shape)
