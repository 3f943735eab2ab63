"""The kernels of `mcts`. Each takes one step in the search of game `index` of a batch."""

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
    NONE,
    Node,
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
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks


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
    children = edges[span(leaf)]
    if leaf.is_pending:
        store_evaluation(rules, options, leaf, children, logits[index], by_slot, values[index])
        tree.evaluations += 1
    if tree.simulations == 0:
        set_priors(children)
        _add_root_noise(options, children, noise[index], rngs, index)
    count_visit(nodes, edges, tree.leaf)
    back_up(nodes, edges, tree.leaf, options.lean)
    if tree.simulations == options.simulations:
        return

    current = 0
    while nodes[current].edge_count:
        node = nodes[current]
        children = edges[span(node)]
        if current and not node.visits:  # most leaves are never entered, and need no priors
            set_priors(children)
        edge = node.first_edge + _select(options, nodes, node, children, schedule, noise[index])
        if edges[edge].child == NONE:
            current = expand(rules, options, games[index], tree, nodes, edges, current, edge)
            break
        current = edges[edge].child
    tree.leaf = current
    tree.simulations += 1
    if nodes[current].is_pending:  # otherwise the last leaf stays: no evaluator sees a game's end
        copy_view(nodes[current], leaves[index])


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
