"""The search tree of one game, and how it grows.

A node is a position with a choice, or the end of the game: forced hops are played through. Values
are the node's mover's, and change sign only where the mover changes.
"""

import math

import numpy as np

from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.draws import (
    StoredClocks,
    clocks_after,
    load_clocks,
    plies_left,
    store_clocks,
)
from checkers_env.engine.game import ONGOING, Game, View, copy_view, hops_of, play, times_seen
from checkers_env.engine.hops import NO_HOP, Hops, count_hops, next_hop
from checkers_env.engine.moves import after_hop, legal_hops
from checkers_env.engine.position import hand_over, load_position, position_key, store_position
from checkers_env.engine.records import Array, Float32, Int8, Int16, Int32, dtype_of
from checkers_env.engine.rule_masks import RuleMasks

NONE = -1
MAX_FORCED = 64  # hops played through at once; with the draw rules off, some cycles are endless


class Node(StoredClocks, View):
    key: int
    parent: Int32
    parent_edge: Int32
    first_edge: Int32
    edge_count: Int16  # 0 if the search goes no further here
    proof: Int16  # the solver's: +n if the mover wins within n nodes, -n if it loses, else 0
    is_final: Int8  # the value is the game's result
    follows_history: Int8  # positions from before the root can still return
    visits: Int32  # of its edges, together
    value: Float32  # as first evaluated


class Edge:
    hop: Int32
    child: Int32
    visits: Int32
    value: Float32  # the `worth` of its child, for this node's mover
    logit: Float32
    prior: Float32
    score: Float32  # working space for the selection rule


class Tree:
    node_count: Int32
    edge_count: Int32
    leaf: Int32  # the node whose evaluation is awaited
    simulations: Int32  # begun so far
    evaluations: int  # asked of the network since the tree was made; final leaves need none


NODE, EDGE, TREE = dtype_of(Node), dtype_of(Edge), dtype_of(Tree)


@inlined
def play_forced(rules: RuleMasks, game: Game) -> None:
    """Play on until there is a choice, which is where a search can begin, or the game ends."""
    for _ in range(MAX_FORCED):
        if game.verdict != ONGOING or count_hops(hops_of(game)) != 1:
            return
        play(rules, game, next_hop(hops_of(game), NO_HOP))


@inlined
def plant(game: Game, tree: Tree, nodes: Array, edges: Array) -> None:
    """Make `game`, which must have a legal hop, the root of an empty tree."""
    root = nodes[0]
    copy_view(game, root)
    store_clocks(root, load_clocks(game))
    root.key = position_key(load_position(game))
    root.parent, root.parent_edge, root.is_final, root.follows_history = NONE, NONE, 0, 1
    tree.node_count, tree.edge_count, tree.leaf, tree.simulations = 1, 0, 0, 0
    _add_edges(tree, root, edges, hops_of(game))


@outlined
def grow(
    rules: RuleMasks, game: Game, tree: Tree, nodes: Array, edges: Array, parent: int, edge: int
) -> int:
    """Add the node that `edge` leads to, and return its index."""
    node, origin = nodes[tree.node_count], nodes[parent]
    node.parent, node.parent_edge, node.player = parent, edge, origin.player
    node.follows_history = origin.follows_history
    position, clocks, hop = load_position(origin), load_clocks(origin), edges[edge].hop + 0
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
        drawn = _is_repeated(rules, game, nodes, node) or node.plies_left <= 0
        if drawn or choices != 1 or forced == MAX_FORCED:
            break
        hop, forced = next_hop(hops, NO_HOP), forced + 1
    node.is_final, node.value = drawn or choices == 0, -1 if choices == 0 else 0
    _add_edges(tree, node, edges, (0, 0, 0, 0) if drawn else hops)
    edges[edge].child = tree.node_count
    tree.node_count += 1
    return tree.node_count - 1


@inlined
def _is_repeated(rules: RuleMasks, game: Game, nodes: Array, node: Node) -> bool:
    """Count the node's repeats. It is drawn by the rule, or by a cycle within the tree."""
    node.repeats = 0
    if node.reversible < 4:
        return False
    earlier = node.parent + 0
    while earlier != NONE:
        ancestor = nodes[earlier]
        if ancestor.key == node.key and ancestor.player == node.player and not ancestor.jumper:
            return True
        earlier = ancestor.parent if ancestor.reversible else NONE
    if node.follows_history:
        node.repeats = times_seen(game.history, node.reversible + 0, game.reversible + 0, node.key)
    return node.repeats + 1 >= rules.repetition_limit


@inlined
def _add_edges(tree: Tree, node: Node, edges: Array, hops: Hops) -> None:
    """If the tree's edges have run out, the node stays a leaf with the value that it is given."""
    node.first_edge, node.edge_count, node.visits, node.proof = tree.edge_count, 0, 0, 0
    if tree.edge_count + count_hops(hops) > len(edges):
        return
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        edge = edges[tree.edge_count]
        edge.hop, edge.child, edge.visits, edge.value = hop, NONE, 0, 0
        tree.edge_count += 1
        node.edge_count += 1
        hop = next_hop(hops, hop)


@inlined
def span(node: Node) -> slice:
    """Where the node's edges lie among the tree's."""
    return slice(node.first_edge, node.first_edge + node.edge_count)


@inlined
def set_priors(choices: Array) -> None:
    """Turn the edges' logits into probabilities."""
    top, total = np.float32(-math.inf), np.float32(0)
    for index in range(len(choices)):
        top = max(top, choices[index].logit)
    for index in range(len(choices)):
        choices[index].prior = math.exp(choices[index].logit - top)
        total += choices[index].prior
    for index in range(len(choices)):
        choices[index].prior /= total


@inlined
def count_visit(nodes: Array, edges: Array, leaf: int) -> None:
    index = leaf
    while nodes[index].parent != NONE:
        edges[nodes[index].parent_edge].visits += 1
        index = nodes[index].parent
        nodes[index].visits += 1


@inlined
def back_up(nodes: Array, edges: Array, leaf: int, lean: float) -> None:
    """Work out afresh the value of every edge above the leaf."""
    index = leaf
    while nodes[index].parent != NONE:
        node = nodes[index]
        value, index = worth(node, edges[span(node)], lean), node.parent
        edges[node.parent_edge].value = value if node.player == nodes[index].player else -value


@inlined
def worth(node: Node, choices: Array, lean: float) -> float:
    """A mean of the node's own value and its edges', by their visits.

    An edge that is worse than the best by 1 / `lean` counts e times less. So 0 gives AlphaZero's
    plain mean, in which every blunder that was tried drags the node down, and infinity minimax.
    """
    if node.proof:
        return 1.0 if node.proof > 0 else -1.0
    if not node.visits:
        return node.value
    best = np.float32(-1)
    for index in range(len(choices)):
        if choices[index].visits:
            best = max(best, choices[index].value)
    weight, total = 1.0, node.value + 0.0
    for index in range(len(choices)):
        edge = choices[index]
        if edge.visits:
            share = edge.visits * math.exp(np.float32(lean) * (edge.value - best))
            weight, total = weight + share, total + share * edge.value
    return total / weight
