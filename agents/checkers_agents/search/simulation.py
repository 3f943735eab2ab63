"""The kernels of `mcts`. Each takes one step in the search of game `index` of a batch."""

from typing import Any

from checkers_agents.networks.features import slot_of
from checkers_agents.search.config import PUCT, Options
from checkers_agents.search.selection import (
    add_dirichlet_noise,
    gumbel_interior,
    gumbel_noise,
    gumbel_policy,
    gumbel_root,
    most_visits,
    puct,
    puct_policy,
    sample_by_score,
)
from checkers_agents.search.tree import (
    EDGE,
    NODE,
    NONE,
    Node,
    Tree,
    add_likeliest_edges,
    add_pending,
    back_up,
    count_visit,
    expand,
    set_priors,
    set_root,
    span,
    store_evaluation,
)
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import copy_view
from checkers_env.engine.lanes import prefetch
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

_GAMES_AHEAD = 2
_NODE_BYTES, _BYTES_OF_USUAL_EDGES = NODE.itemsize, 9 * EDGE.itemsize


@inlined
def begin_search(
    index: int,
    rules: RuleMasks,
    games: Array,
    trees: Array,
    nodes: Array,
    edges: Array,
    leaves: Array,
) -> None:
    """Put the root up for evaluation."""
    set_root(games[index], trees[index], nodes[index], edges[index])
    copy_view(games[index], leaves[index])


@inlined
def simulate(
    index: int,
    rules: RuleMasks,
    games: Array,
    trees: Array,
    all_nodes: Array,
    all_edges: Array,
    leaves: Array,
    all_options: Array,
    schedule: Array,
    noise: Array,
    rngs: Array,
    logits: Array,
    by_slot: bool,
    values: Array,
) -> None:
    """Back up the evaluation of the last leaf. Then select and expand the next one."""
    options, tree, nodes, edges = all_options[0], trees[index], all_nodes[index], all_edges[index]
    leaf = nodes[tree.leaf]
    if leaf.is_pending:
        children = edges[span(leaf)]
        store_evaluation(rules, options, leaf, children, logits[index], by_slot, values[index])
        tree.evaluations += 1
    _end_simulation(options, tree, nodes, edges, noise[index], rngs, index)
    if tree.simulations == options.simulations:
        return

    current, edge = _descend(options, nodes, edges, schedule, noise[index])
    if edge != NONE:
        current = expand(rules, options, games[index], tree, nodes, edges, current, edge)
    tree.leaf = current
    tree.simulations += 1
    if nodes[current].is_pending:  # otherwise the last leaf stays: no evaluator sees a game's end
        copy_view(nodes[current], leaves[index])


@inlined
def simulate_cold(
    index: int, rules: RuleMasks, games: Array, trees: Array, nodes: Array, edges: Array, *rest: Any
) -> None:
    """`simulate` on a CPU whose cache a network has just filled, so trees are fetched ahead."""
    ahead = min(index + _GAMES_AHEAD, len(trees) - 1)
    _fetch_both_ends(nodes[ahead], trees[ahead].node_count, _NODE_BYTES)
    _fetch_both_ends(edges[ahead], trees[ahead].edge_count, _BYTES_OF_USUAL_EDGES)
    simulate(index, rules, games, trees, nodes, edges, *rest)


@inlined
def _fetch_both_ends(items: Array, count: int, size: int) -> None:
    """The root's items lie at the start, the last leaf's before `count`, and the next's after."""
    for offset in range(0, size, 64):
        prefetch(items, 0, offset)
        prefetch(items, count, offset - size)
        prefetch(items, count, offset)


@inlined
def simulate_in_model(
    index: int,
    rules: RuleMasks,
    trees: Array,
    all_nodes: Array,
    all_edges: Array,
    requests: Array,
    most_edges: int,
    all_options: Array,
    schedule: Array,
    noise: Array,
    rngs: Array,
    logits: Array,
    by_slot: bool,
    values: Array,
    rewards: Array,
    discounts: Array,
) -> None:
    """Like `simulate`, where a learned model takes the place of the rules below the root.

    `requests` (3, games) gets the next leaf's parent, the action from there, and the leaf itself.
    Nodes are numbered there through all the trees.
    """
    options, tree, nodes, edges = all_options[0], trees[index], all_nodes[index], all_edges[index]
    leaf = nodes[tree.leaf]
    tree.evaluations += leaf.is_pending
    if leaf.parent == NONE:
        children = edges[span(leaf)]
        store_evaluation(rules, options, leaf, children, logits[index], by_slot, values[index])
    elif leaf.is_pending:
        leaf.reward, leaf.discount = rewards[index], discounts[index]
        leaf.value, leaf.is_pending = values[index], 0
        if leaf.discount != 0:
            add_likeliest_edges(options, tree, leaf, edges, logits[index], most_edges)
    _end_simulation(options, tree, nodes, edges, noise[index], rngs, index)
    if tree.simulations == options.simulations:
        return

    current, edge = _descend(options, nodes, edges, schedule, noise[index])
    if edge != NONE:  # otherwise the last request stays: no model is asked to go on from an end
        hop, first = edges[edge].hop + 0, index * len(nodes)
        requests[0, index] = first + current
        requests[1, index] = hop if current else action_of(rules, load_position(nodes[0]), hop)
        current = add_pending(tree, nodes, edges, current, edge)
        requests[2, index] = first + current
    tree.leaf = current
    tree.simulations += 1


@inlined
def _end_simulation(
    options: Options, tree: Tree, nodes: Array, edges: Array, noise: Array, rngs: Array, game: int
) -> None:
    if tree.simulations == 0:
        children = edges[span(nodes[0])]
        set_priors(children)
        _add_root_noise(options, children, noise, rngs, game)
    count_visit(nodes, edges, tree.leaf)
    back_up(nodes, edges, tree.leaf, options.lean)


@inlined
def _descend(
    options: Options, nodes: Array, edges: Array, schedule: Array, noise: Array
) -> tuple[int, int]:
    """The node at which a simulation leaves the tree, and its edge, or NONE if it has no edges."""
    current = 0
    while nodes[current].edge_count:
        node = nodes[current]
        children = edges[span(node)]
        if current and not node.visits:  # most leaves are never entered, and need no priors
            set_priors(children)
        edge = node.first_edge + _select(options, nodes, node, children, schedule, noise)
        if edges[edge].child == NONE:
            return current, edge
        current = edges[edge].child
    return current, NONE


@inlined
def _add_root_noise(
    options: Options, children: Array, noise: Array, rngs: Array, game: int
) -> None:
    for index in range(len(children)):
        noise[index] = gumbel_noise(rngs, game) if options.noisy else 0
    if options.noisy and options.rule == PUCT:
        add_dirichlet_noise(options, children, rngs, game)


@inlined
def _select(
    options: Options, nodes: Array, node: Node, children: Array, schedule: Array, noise: Array
) -> int:
    if options.rule == PUCT:
        return puct(options, nodes, node, children)
    if node.parent != NONE:
        return gumbel_interior(options, node, children)
    visits = schedule[min(len(children), len(schedule) - 1), node.visits]
    return gumbel_root(options, node, children, noise, widened(visits))


@inlined
def summarize(
    index: int,
    rules: RuleMasks,
    nodes: Array,
    edges: Array,
    all_options: Array,
    noise: Array,
    actions: Array,
    policies: Array,
    visits: Array,
    q_values: Array,
    values: Array,
) -> None:
    """Write the action to play, the root's value, and what is known of each edge, by slot."""
    options, root = all_options[0], nodes[index, 0]
    children = edges[index][span(root)]
    if options.rule == PUCT:
        puct_policy(root, children)
        best = sample_by_score(children, noise[index])
    else:
        best = gumbel_root(options, root, children, noise[index], most_visits(children))
        gumbel_policy(options, root, children)
    actions[index] = action_of(rules, load_position(root), widened(children[best].hop))
    for slot in range(policies.shape[1]):
        policies[index, slot] = q_values[index, slot] = visits[index, slot] = 0
    weight = total = 0.0
    for child in range(len(children)):
        edge = children[child]
        slot = slot_of(rules, edge.hop)
        policies[index, slot], q_values[index, slot] = edge.score, edge.q
        visits[index, slot] = edge.visits
        if edge.visits:
            weight += edge.score
            total += edge.score * edge.q
    values[index] = total / weight if weight > 0 else root.value
