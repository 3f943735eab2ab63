"""The kernels of the search for play, each for one game's tree.

It selects by PUCT, and proves wins and losses as in Winands, Bjornsson and Saito, "Monte-Carlo
tree search solver", 2008. A node's value is worked out afresh from its edges at each visit, leaning
towards the best of them. So a leaf that awaits the network needs no virtual loss to be undone.
"""

import math

from checkers_agents.networks.inputs import write_features
from checkers_agents.search.simulation import take_evaluation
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
    worth,
)
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.game import Game
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

_EXPLORATION = 0.3
_UNTRIED_PENALTY = 0.05  # an untried edge is taken to be this much worse than its node
_LEAN = 25.0  # see `worth`
PRIOR_WEIGHT = 0.3  # a trained policy is too sure of itself, and would hide every sacrifice
_AWAITED = 2.0  # stands for a value until the network has given one


@kernel
def begin(
    games: Array,
    trees: Array,
    nodes: Array,
    edges: Array,
    old_nodes: Array,
    old_edges: Array,
    kept: int,
) -> None:
    """Plant a tree, and give it all that an older tree knew below its node `kept`, if any."""
    tree = trees[0]
    plant(games[0], tree, nodes, edges)
    nodes[0].value = _AWAITED
    if kept == NONE:
        return
    nodes[0] = old_nodes[kept]
    nodes[0].parent, tree.edge_count = NONE, 0
    index = 0
    while index < tree.node_count:  # the new nodes are their own queue
        node = nodes[index]
        old_first, node.first_edge, node.follows_history = node.first_edge, tree.edge_count, 1
        for offset in range(node.edge_count):
            edges[tree.edge_count] = old_edges[old_first + offset]
            edge = edges[tree.edge_count]
            if edge.child != NONE:
                nodes[tree.node_count] = old_nodes[edge.child]
                edge.child = tree.node_count
                nodes[edge.child].parent, nodes[edge.child].parent_edge = index, tree.edge_count
                tree.node_count += 1
            tree.edge_count += 1
        index += 1


@kernel
def gather(
    rule_masks: Array,
    games: Array,
    trees: Array,
    nodes: Array,
    edges: Array,
    leaves: Array,
    features: Array,
) -> int:
    """Take up to `len(leaves)` simulations to their leaves. Returns how many await a value."""
    rules, tree = rule_masks[0], trees[0]
    if nodes[0].value == _AWAITED:
        leaves[0] = 0
        write_features(rules, nodes[0], features[0])
        return 1
    count = 0
    for _ in range(len(leaves)):
        leaf = NONE if nodes[0].proof else _descend(rules, games[0], tree, nodes, edges)
        if leaf == NONE:
            break
        tree.simulations += 1
        count_visit(nodes, edges, leaf)
        if nodes[leaf].value == _AWAITED:
            leaves[count] = leaf
            write_features(rules, nodes[leaf], features[count])
            count += 1
        else:
            _prove_above(nodes, edges, leaf)
            back_up(nodes, edges, leaf, _LEAN)
    return count


@kernel
def absorb(
    rule_masks: Array, nodes: Array, edges: Array, leaves: Array, logits: Array, values: Array
) -> None:
    """Take in the network's answers for the leaves that `gather` listed."""
    for index in range(len(leaves)):
        leaf = nodes[leaves[index]]
        take_evaluation(
            rule_masks[0], leaf, edges[span(leaf)], logits[index], values[index], PRIOR_WEIGHT
        )
        set_priors(edges[span(leaf)])
        back_up(nodes, edges, leaves[index], _LEAN)


@inlined
def _descend(rules: RuleMasks, game: Game, tree: Tree, nodes: Array, edges: Array) -> int:
    """The next leaf, or NONE if the way to it leads only to leaves that are still awaited."""
    current = 0
    while nodes[current].edge_count:
        edge = _choose(nodes, edges, nodes[current])
        if edge == NONE:
            return NONE
        if edges[edge].child == NONE:
            edges[edge].value = nodes[current].value
            leaf = nodes[grow(rules, game, tree, nodes, edges, current, edge)]
            if not leaf.is_final:
                leaf.value = _AWAITED
            elif leaf.value < 0:
                leaf.proof = -1
            return edges[edge].child
        current = edges[edge].child
    return NONE if nodes[current].value == _AWAITED else current


@inlined
def _choose(nodes: Array, edges: Array, node: Node) -> int:
    """By PUCT, among the edges that are neither awaited nor proven to lose."""
    untried = worth(node, edges[span(node)], _LEAN) - _UNTRIED_PENALTY
    urge = _EXPLORATION * math.sqrt(node.visits + 1)
    best, top = NONE, -math.inf
    for index in range(node.first_edge, node.first_edge + node.edge_count):
        edge = edges[index]
        if edge.visits and (nodes[edge.child].value == _AWAITED or nodes[edge.child].proof):
            continue
        score = (edge.value if edge.visits else untried) + urge * edge.prior / (edge.visits + 1)
        if score > top:
            best, top = index, score
    return best


@inlined
def _prove_above(nodes: Array, edges: Array, leaf: int) -> None:
    index = leaf
    while nodes[index].proof and nodes[index].parent != NONE:
        index = nodes[index].parent
        nodes[index].proof = _prove(nodes, nodes[index], edges[span(nodes[index])])


@inlined
def _prove(nodes: Array, node: Node, choices: Array) -> int:
    """The quickest win among the edges, or the slowest loss if all lose, or else 0."""
    win = loss = 0
    all_lose = True
    for index in range(len(choices)):
        proof = 0
        if choices[index].visits:
            child = nodes[choices[index].child]
            proof = child.proof if child.player == node.player else -child.proof
        if proof > 0 and (win == 0 or proof < win):
            win = proof
        loss, all_lose = min(loss, proof), all_lose and proof < 0
    return win + 1 if win else loss - 1 if all_lose else 0
