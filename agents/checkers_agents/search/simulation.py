"""The steps of a search, each for tree `index` of a batch."""

import math

from checkers_agents.networks.inputs import slot_of, write_features
from checkers_agents.search.gumbel import (
    choose_at_root,
    choose_below_root,
    gumbel_noise,
    improve_policy,
)
from checkers_agents.search.puct import add_dirichlet_noise, choose_by_puct, visit_shares
from checkers_agents.search.tree import (
    NONE,
    Node,
    Tree,
    back_up,
    count_visit,
    grow,
    plant,
    set_priors,
    span,
)
from checkers_env.engine.compiling import inlined
from checkers_env.engine.records import Array, Float32, dtype_of
from checkers_env.engine.rule_masks import RuleMasks


class Plan:
    """A `SearchConfig` for kernels."""

    simulations: int
    uses_puct: int
    explores: int
    value_scale: Float32
    prior_weight: Float32
    lean: Float32
    exploration: Float32
    dirichlet_alpha: Float32
    dirichlet_share: Float32


PLAN = dtype_of(Plan)


@inlined
def begin_search(
    index: int,
    rules: RuleMasks,
    games: Array,
    trees: Array,
    nodes: Array,
    edges: Array,
    features: Array,
) -> None:
    """Put the root up for evaluation."""
    plant(games[index], trees[index], nodes[index], edges[index])
    write_features(rules, nodes[index, 0], features[index])


@inlined
def simulate(
    index: int,
    rules: RuleMasks,
    games: Array,
    trees: Array,
    all_nodes: Array,
    all_edges: Array,
    features: Array,
    plans: Array,
    schedule: Array,
    noise: Array,
    rngs: Array,
    logits: Array,
    values: Array,
) -> None:
    """Take in the evaluation of the last leaf, and put the next leaf up for evaluation."""
    plan, tree, nodes, edges = plans[0], trees[index], all_nodes[index], all_edges[index]
    leaf = nodes[tree.leaf]
    if not leaf.is_final:
        take_evaluation(
            rules, leaf, edges[span(leaf)], logits[index], values[index], plan.prior_weight
        )
        tree.evaluations += 1
    if tree.simulations == 0:
        set_priors(edges[span(leaf)])
        _add_noise(plan, edges[span(leaf)], noise[index], rngs, index)
    count_visit(nodes, edges, tree.leaf)
    back_up(nodes, edges, tree.leaf, plan.lean)
    if tree.simulations == plan.simulations:
        return
    current = 0
    while nodes[current].edge_count:
        node = nodes[current]
        if current and not node.visits:  # most leaves are never entered, and need no priors
            set_priors(edges[span(node)])
        edge = node.first_edge + _choose(plan, tree, node, edges, schedule, noise[index])
        if edges[edge].child == NONE:
            current = grow(rules, games[index], tree, nodes, edges, current, edge)
            break
        current = edges[edge].child
    tree.leaf = current
    tree.simulations += 1
    write_features(rules, nodes[current], features[index])


@inlined
def take_evaluation(
    rules: RuleMasks, leaf: Node, choices: Array, logits: Array, value: float, prior_weight: float
) -> None:
    leaf.value = value
    for index in range(len(choices)):
        choices[index].logit = prior_weight * logits[slot_of(rules, choices[index].hop)]


@inlined
def _add_noise(plan: Plan, choices: Array, noise: Array, rngs: Array, stream: int) -> None:
    for index in range(len(choices)):
        noise[index] = gumbel_noise(rngs, stream) if plan.explores else 0
    if plan.explores and plan.uses_puct:
        add_dirichlet_noise(choices, plan.dirichlet_alpha, plan.dirichlet_share, rngs, stream)


@inlined
def _choose(plan: Plan, tree: Tree, node: Node, edges: Array, schedule: Array, noise: Array) -> int:
    choices = edges[span(node)]
    if plan.uses_puct:
        return choose_by_puct(node, choices, plan.exploration)
    if node.parent != NONE:
        return choose_below_root(node, choices, plan.value_scale)
    visits = schedule[min(len(choices), len(schedule) - 1), tree.simulations]
    return choose_at_root(node, choices, noise, visits + 0, plan.value_scale)


@inlined
def conclude(
    index: int,
    rules: RuleMasks,
    nodes: Array,
    edges: Array,
    plans: Array,
    noise: Array,
    hops: Array,
    policies: Array,
    values: Array,
) -> None:
    """Write the hop to play, the improved policy, and the root's value under that policy."""
    plan, root = plans[0], nodes[index, 0]
    choices = edges[index][span(root)]
    if plan.uses_puct:
        visit_shares(root, choices)
        best = _sample_by_score(choices, noise[index])
    else:
        most_visits = 0
        for choice in range(len(choices)):
            most_visits = max(most_visits, choices[choice].visits)
        best = choose_at_root(root, choices, noise[index], most_visits, plan.value_scale)
        improve_policy(root, choices, plan.value_scale)
    hops[index] = choices[best].hop
    for slot in range(policies.shape[1]):
        policies[index, slot] = 0
    weight = total = 0.0
    for choice in range(len(choices)):
        edge = choices[choice]
        policies[index, slot_of(rules, edge.hop)] = edge.score
        if edge.visits:
            weight += edge.score
            total += edge.score * edge.value
    values[index] = total / weight if weight > 0 else root.value


@inlined
def _sample_by_score(choices: Array, noise: Array) -> int:
    """With Gumbel noise, an edge in proportion to its score. With none, the highest."""
    best, top = 0, -math.inf
    for index in range(len(choices)):
        score = math.log(choices[index].score + 1e-30) + noise[index] + 1e-4 * choices[index].prior
        if score > top:
            best, top = index, score
    return best
