"""The search tree of one game: expanding it, and backing values up through it.

Values are those of a node's mover, and change sign only where the mover changes. `children` are the
edges of one node.
"""

import math

import numpy as np

from checkers_agents.networks.features import logit_column, slot_count
from checkers_agents.search.config import MAX_FORCED, Options
from checkers_env import Rules
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.draws import (
    StoredClocks,
    clocks_after,
    load_clocks,
    plies_left,
    store_clocks,
)
from checkers_env.engine.game import ONGOING, Game, View, copy_view, hops_of, play, times_in_game
from checkers_env.engine.hops import NO_HOP, Hops, count_hops, next_hop
from checkers_env.engine.moves import after_hop, legal_hops
from checkers_env.engine.position import hand_over, load_position, position_key, store_position
from checkers_env.engine.records import Array, Float32, Int8, Int16, Int32, dtype_of
from checkers_env.engine.rule_masks import RuleMasks

NONE = -1
_LOWEST_LOGIT = np.float32(-1e9)  # an evaluator may rule out a legal action with minus infinity


class Node(StoredClocks, View):
    key: int
    parent: Int32
    parent_edge: Int32
    first_edge: Int32
    edge_count: Int16  # 0 if the search goes no further here
    proof: Int16  # the solver's: +n if the mover wins within n nodes, -n if it loses, else 0
    is_terminal: Int8  # the value is the game's result
    is_pending: Int8  # the evaluator has yet to give the value
    follows_history: Int8  # positions from before the root can still return
    visits: Int32  # of its edges, together
    value: Float32  # as first evaluated


class Edge:
    hop: Int32
    child: Int32
    visits: Int32
    q: Float32  # for the mover of the node that it leaves
    logit: Float32
    prior: Float32
    score: Float32  # working space for the selection rule


class Tree:
    node_count: Int32
    edge_count: Int32
    leaf: Int32  # where the last simulation ended
    simulations: Int32  # begun so far
    evaluations: int  # used by all the searches in this tree's memory; terminal leaves need none


NODE, EDGE, TREE = dtype_of(Node), dtype_of(Edge), dtype_of(Tree)


def tree_size(rules: Rules, simulations: int) -> tuple[int, int]:
    """Room for nodes and edges. The root's always fit, and the others get well over the mean."""
    edges_per_node = 16 if rules.kings == "step" else 32
    return simulations + 1, slot_count(rules) + simulations * edges_per_node


def tree_bytes(rules: Rules, simulations: int) -> int:
    """The memory that one game's search takes with its results, near enough."""
    nodes, edges = tree_size(rules, simulations)
    return nodes * NODE.itemsize + edges * EDGE.itemsize + 32 * slot_count(rules)


@inlined
def span(node: Node) -> slice:
    """Where the node's edges lie among the tree's."""
    return slice(node.first_edge, node.first_edge + node.edge_count)


@inlined
def play_forced(rules: RuleMasks, game: Game) -> None:
    """Play on until there is a choice, which is where a search begins, or the game ends."""
    for _ in range(MAX_FORCED):
        if game.verdict != ONGOING or count_hops(hops_of(game)) != 1:
            return
        play(rules, game, next_hop(hops_of(game), NO_HOP))


@inlined
def set_root(game: Game, tree: Tree, nodes: Array, edges: Array) -> None:
    """Make `game`, which must have a legal hop, the root of an empty tree."""
    root = nodes[0]
    copy_view(game, root)
    store_clocks(root, load_clocks(game))
    root.key = position_key(load_position(game))
    root.parent, root.parent_edge, root.follows_history = NONE, NONE, 1
    root.is_terminal, root.is_pending = 0, 1
    tree.node_count, tree.edge_count, tree.leaf, tree.simulations = 1, 0, 0, 0
    _add_edges(tree, root, edges, hops_of(game))


@outlined
def expand(
    rules: RuleMasks,
    options: Options,
    game: Game,
    tree: Tree,
    nodes: Array,
    edges: Array,
    parent: int,
    edge: int,
) -> int:
    """Add the node that `edge` leads to, and return its index."""
    node, origin = nodes[tree.node_count], nodes[parent]
    node.parent, node.parent_edge, node.player = parent, edge, origin.player
    node.follows_history = origin.follows_history
    position, clocks, hop = load_position(origin), load_clocks(origin), widened(edges[edge].hop)
    forced = 0
    while True:
        before, position = position, after_hop(rules, position, hop)
        clocks = clocks_after(rules, clocks, before, hop, position)
        if not position.jumper:
            position = hand_over(rules, position)
            node.player ^= 1
        store_position(node, position)
        store_clocks(node, clocks)
        node.key, node.plies_left = position_key(position), plies_left(rules, position, clocks)
        node.follows_history &= clocks.reversible > 0
        hops = legal_hops(rules, position)
        choices = count_hops(hops)
        drawn = _is_repeated(rules, options, game, nodes, node) or node.plies_left <= 0
        if drawn or choices != 1 or forced == options.max_forced:
            break
        hop, forced = next_hop(hops, NO_HOP), forced + 1
    node.is_terminal = drawn or choices == 0
    node.value = rules.no_move_result if choices == 0 else 0
    node.is_pending = not node.is_terminal
    _add_edges(tree, node, edges, (0, 0, 0, 0) if drawn else hops)
    edges[edge].child = tree.node_count
    tree.node_count += 1
    return tree.node_count - 1


@inlined
def _is_repeated(rules: RuleMasks, options: Options, game: Game, nodes: Array, node: Node) -> bool:
    """Count the node's repeats. It is drawn by the rule, or by a cycle within the tree."""
    node.repeats = 0
    if node.reversible < 4:
        return False
    repeats, earlier = 0, widened(node.parent)
    while earlier != NONE:
        ancestor = nodes[earlier]
        if ancestor.key == node.key and ancestor.player == node.player and not ancestor.jumper:
            if options.cycles_draw:
                return True
            repeats += earlier != 0  # the root is in the game's history
        earlier = ancestor.parent if ancestor.reversible else NONE
    if node.follows_history:
        repeats += times_in_game(rules, game, node, node.reversible - game.reversible)
    node.repeats = repeats
    return repeats + 1 >= rules.repetition_limit


@inlined
def _add_edges(tree: Tree, node: Node, edges: Array, hops: Hops) -> None:
    """If the tree's edges have run out, the node stays a leaf with the value that it is given."""
    node.first_edge, node.edge_count, node.visits, node.proof = tree.edge_count, 0, 0, 0
    if tree.edge_count + count_hops(hops) > len(edges):
        return
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        edge = edges[tree.edge_count]
        edge.hop, edge.child, edge.visits, edge.q = hop, NONE, 0, 0
        tree.edge_count += 1
        node.edge_count += 1
        hop = next_hop(hops, hop)


@inlined
def store_evaluation(
    rules: RuleMasks,
    options: Options,
    leaf: Node,
    children: Array,
    logits: Array,
    by_slot: bool,
    value: float,
) -> None:
    leaf.value, leaf.is_pending = value, 0
    for index in range(len(children)):
        logit = logits[logit_column(rules, leaf, widened(children[index].hop), by_slot)]
        children[index].logit = options.prior_weight * max(logit, _LOWEST_LOGIT)


@inlined
def set_priors(children: Array) -> None:
    """Turn the edges' logits into probabilities."""
    top, total = np.float32(-math.inf), np.float32(0)
    for index in range(len(children)):
        top = max(top, children[index].logit)
    for index in range(len(children)):
        children[index].prior = math.exp(children[index].logit - top)
        total += children[index].prior
    for index in range(len(children)):
        children[index].prior /= total


@inlined
def count_visit(nodes: Array, edges: Array, leaf: int) -> None:
    index = leaf
    while nodes[index].parent != NONE:
        edges[nodes[index].parent_edge].visits += 1
        index = nodes[index].parent
        nodes[index].visits += 1


@inlined
def back_up(nodes: Array, edges: Array, leaf: int, lean: float) -> None:
    """Work out afresh the Q-value of every edge above the leaf."""
    index = leaf
    while nodes[index].parent != NONE:
        node = nodes[index]
        value, index = node_value(node, edges[span(node)], lean), node.parent
        edges[node.parent_edge].q = value if node.player == nodes[index].player else -value


@inlined
def node_value(node: Node, children: Array, lean: float) -> float:
    """A soft-max backup: the mean of the node's first value and its Q-values, by their visits.

    An edge that is worse than the best by 1 / `lean` counts e times less. So 0 gives AlphaZero's
    plain mean, in which every blunder that was tried drags the node down, and infinity minimax.
    """
    if node.proof:
        return 1.0 if node.proof > 0 else -1.0
    if not node.visits:
        return node.value
    best = np.float32(-1)
    for index in range(len(children)):
        if children[index].visits:
            best = max(best, children[index].q)
    weight, total = 1.0, node.value + 0.0
    for index in range(len(children)):
        edge = children[index]
        if edge.visits:
            share = edge.visits * math.exp(np.float32(lean) * (edge.q - best))
            weight, total = weight + share, total + share * edge.q
    return total / weight
