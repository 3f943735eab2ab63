"""The search for play: PUCT that proves wins and losses, on the CPU, within simulations or seconds.

Winands, Bjornsson and Saito, "Monte-Carlo tree search solver", 2008. A tree gives the evaluator
several leaves at once. Its Q-values are worked out afresh at each backup, so a pending leaf needs
no virtual loss to be undone.
"""

import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from checkers_agents.networks.compiled import Activations, CompiledNetwork, Weights, forward
from checkers_agents.networks.evaluator import Evaluator, evaluate, hardware_for, inference
from checkers_agents.networks.features import slot_count, write_features
from checkers_agents.networks.model import require_finite
from checkers_agents.networks.packed import Outputs
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.checks import checked_seconds
from checkers_agents.runtime.evaluations import count_searched
from checkers_agents.runtime.interrupts import spread_interruptibly
from checkers_agents.search.config import MAX_SIMULATIONS, SearchConfig, kernel_options
from checkers_agents.search.selection import puct
from checkers_agents.search.tree import (
    EDGE,
    NODE,
    NONE,
    TREE,
    Node,
    back_up,
    count_visit,
    expand,
    set_priors,
    set_root,
    span,
    store_evaluation,
    tree_size,
)
from checkers_env import Games, Rules
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import VIEW, copy_view
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.options import whole_number

# A trained policy is too sure of itself, and unsoftened would hide every sacrifice.
_CONFIG = SearchConfig(rule="puct", exploration=0.3, fpu_reduction=0.05, lean=25, prior_weight=0.3)
_OPTIONS = kernel_options(_CONFIG)
_MAX_SECONDS = 3600
_MOST_LEAVES = 48  # of one tree in a call of the evaluator
_VISITS_PER_LEAF = 16
_SIMULATIONS_PER_CALL = 16
_Q_PER_LOG_VISIT = 0.1  # at the end, e times the visits are as good as this much more Q-value


class Budget(NamedTuple):
    """A search ends when either is spent, or when its result is proven."""

    simulations: int = MAX_SIMULATIONS
    seconds: float = math.inf

    @classmethod
    def checked(cls, sims: Any, seconds: Any) -> Self:
        """From a user's options, of which either may be None."""
        return cls(
            MAX_SIMULATIONS if sims is None else whole_number("sims", sims, 0, MAX_SIMULATIONS),
            math.inf if seconds is None else checked_seconds("seconds", seconds, _MAX_SECONDS),
        )


class SolverTree(NamedTuple):
    """What is known of one position. Kernels take it whole."""

    # Each of these four is an array of one record.
    rule_masks: Array
    options: Array
    game: Array
    counts: Array

    nodes: Array
    edges: Array
    actions: Array  # of the root's edges
    max_simulations: int

    @classmethod
    def of_game(cls, rules: Rules, game: Array, max_simulations: int) -> Self:
        node_room, edge_room = tree_size(rules, max_simulations)
        memory = np.zeros(1, TREE), np.empty(node_room, NODE), np.empty(edge_room, EDGE)
        actions = np.empty(slot_count(rules), np.int64)
        tree = cls(rule_masks_array(rules), _OPTIONS, game, *memory, actions, max_simulations)
        _begin(tree)
        return tree._replace(actions=actions[: tree.nodes["edge_count"][0]])

    @property
    def simulations(self) -> int:
        return int(self.counts["simulations"][0])

    def should_continue(self, deadline: float) -> bool:
        unspent = self.simulations < self.max_simulations and time.perf_counter() < deadline
        return unspent and not self.nodes["proof"][0]

    def children(self, node: int) -> Array:
        first, count = self.nodes["first_edge"][node], self.nodes["edge_count"][node]
        return self.edges[first : first + count]

    def raw_policy(self, node: int, edge: Any) -> float:
        """The evaluator's own probability, which the priors soften."""
        logits = self.children(node)["logit"].astype(np.float64) / _CONFIG.prior_weight
        return math.exp(float(edge["logit"]) / _CONFIG.prior_weight - np.logaddexp.reduce(logits))

    def proof(self, node: int, edge: Any) -> int:
        """What is proven of an edge of `node` for that node's mover, as in `Node.proof`."""
        if edge["child"] == NONE:
            return 0
        child = self.nodes[edge["child"]]
        return int(child["proof"]) * (1 if child["player"] == self.nodes["player"][node] else -1)

    def preference(self, node: int, edge: Any) -> tuple[float, float]:
        """Higher for a better edge: a class, from proven wins to proven losses, and a logit."""
        if proof := self.proof(node, edge):
            return math.copysign(2, proof), -10.0 * proof  # quick wins and slow losses
        if not edge["visits"]:
            return -1, float(edge["logit"])
        q = float(edge["q"]) + 1e-3 * float(edge["prior"])
        return 0, q / _Q_PER_LOG_VISIT + math.log(edge["visits"])

    def ranked(self, node: int) -> list[Any]:
        """The node's edges, best first."""
        children = self.children(node)
        return sorted(children, key=lambda edge: self.preference(node, edge), reverse=True)

    def value(self) -> float:
        """The Q-value of the root's best edge."""
        return float(self.ranked(0)[0]["q"])

    def policy(self) -> Array:
        """The probabilities of the root's edges. Only those of the best class have any."""
        classes, logits = np.array([self.preference(0, edge) for edge in self.children(0)]).T
        logits[classes < classes.max()] = -math.inf
        return np.exp(logits - np.logaddexp.reduce(logits))


def solve(evaluator: Any, games: Games, budget: Budget) -> list[SolverTree]:
    """Grow a new tree for each game."""
    rules, deadline = games.rules, time.perf_counter() + budget.seconds
    trees = [SolverTree.of_game(rules, game, budget.simulations) for game in games.records[:, None]]
    with inference(evaluator):
        if isinstance(evaluator, CompiledNetwork):
            _grow_in_kernel(evaluator, trees, deadline)
        else:
            _grow_in_batches(evaluator, rules, trees, deadline)
    for tree in trees:
        require_finite(tree.children(0)["prior"], tree.children(0)["q"])
    count_searched(sum(tree.simulations + 1 for tree in trees))
    return trees


def _grow_in_batches(
    evaluator: Evaluator, rules: Rules, trees: list[SolverTree], deadline: float
) -> None:
    """With one call of the evaluator a round, for the leaves of all the trees."""
    hardware = hardware_for(evaluator)
    room = sum(min(_MOST_LEAVES, tree.max_simulations + 1) for tree in trees)
    leaves, views = np.empty(room, np.int64), np.empty(room, VIEW)
    while trees:
        bounds = [0]
        for tree in trees:
            bounds.append(bounds[-1] + _gather(tree, leaves[bounds[-1] :], views[bounds[-1] :]))
        if bounds[-1]:
            output = evaluate(evaluator, Positions(rules, hardware, views[: bounds[-1]]))
            logits, values = hardware.buffer(output.head), hardware.buffer(output.values)
        for tree, own in zip(trees, map(slice, bounds, bounds[1:]), strict=True):
            if own.stop > own.start:
                _back_up_all(tree, leaves[own], logits[own], output.by_slot, values[own])
        trees = [tree for tree in trees if tree.should_continue(deadline)]


class _Round(NamedTuple):
    """One thread's memory, with a row for each leaf of a round."""

    leaves: Array
    views: Array
    features: Array
    activations: Activations
    outputs: Outputs


def _grow_in_kernel(network: CompiledNetwork, trees: list[SolverTree], deadline: float) -> None:
    """The same rounds, a tree at a time, with no call into torch."""

    def grow(start: int, stop: int) -> Iterator[None]:
        memory = _Round(
            np.empty(_MOST_LEAVES, np.int64),
            np.empty(_MOST_LEAVES, VIEW),
            np.empty((_MOST_LEAVES, network.feature_count), np.float32),
            network.new_activations(_MOST_LEAVES),
            network.new_outputs(_MOST_LEAVES),
        )
        for tree in trees[start:stop]:
            yield _run_rounds(tree, network.weights, memory)
            while tree.should_continue(deadline):
                yield _run_rounds(tree, network.weights, memory)

    spread_interruptibly(Cpu(torch.get_num_threads()), grow, len(trees))


@kernel
def _run_rounds(tree: SolverTree, weights: Weights, memory: _Round) -> None:
    """Return after a few simulations, so that the caller can read the clock."""
    root, counts, outputs = tree.nodes[0], tree.counts[0], memory.outputs
    pause = min(counts.simulations + _SIMULATIONS_PER_CALL, tree.max_simulations)
    while root.is_pending or (counts.simulations < pause and not root.proof):
        count = _gather(tree, memory.leaves, memory.views)
        for row in range(count):
            write_features(row, tree.rule_masks[0], memory.views, memory.features)
        forward(weights, memory.activations, memory.features[:count], outputs)
        _back_up_all(tree, memory.leaves[:count], outputs[0], True, outputs[2])


@kernel
def _begin(tree: SolverTree) -> None:
    rules, game = tree.rule_masks[0], tree.game[0]
    set_root(game, tree.counts[0], tree.nodes, tree.edges)
    for edge in range(tree.nodes[0].edge_count):
        tree.actions[edge] = action_of(rules, load_position(game), widened(tree.edges[edge].hop))


@kernel
def _gather(tree: SolverTree, leaves: Array, views: Array) -> int:
    """Take a round of simulations to their leaves. Returns how many are pending.

    Leaves chosen together cannot learn from each other, so a small tree gives few at once.
    """
    nodes, edges, counts = tree.nodes, tree.edges, tree.counts[0]
    if nodes[0].is_pending:
        leaves[0] = 0
        copy_view(nodes[0], views[0])
        return 1
    count, done = 0, widened(counts.simulations)
    for _ in range(min(1 + done // _VISITS_PER_LEAF, _MOST_LEAVES, tree.max_simulations - done)):
        leaf = NONE if nodes[0].proof else _descend(tree)
        if leaf == NONE:
            break
        counts.simulations += 1
        count_visit(nodes, edges, leaf)
        if nodes[leaf].is_pending:
            leaves[count] = leaf
            copy_view(nodes[leaf], views[count])
            count += 1
        else:
            _prove_above(nodes, edges, leaf)
            back_up(nodes, edges, leaf, tree.options[0].lean)
    return count


@kernel
def _back_up_all(
    tree: SolverTree, leaves: Array, logits: Array, by_slot: bool, values: Array
) -> None:
    """Back up the evaluations of the leaves that `_gather` listed."""
    rules, options = tree.rule_masks[0], tree.options[0]
    for index in range(len(leaves)):
        leaf = tree.nodes[leaves[index]]
        children = tree.edges[span(leaf)]
        store_evaluation(rules, options, leaf, children, logits[index], by_slot, values[index])
        set_priors(children)
        back_up(tree.nodes, tree.edges, leaves[index], options.lean)


@inlined
def _descend(tree: SolverTree) -> int:
    """The next leaf, or NONE if the way to it leads only to leaves that are pending."""
    rules, options, nodes, edges = tree.rule_masks[0], tree.options[0], tree.nodes, tree.edges
    current = 0
    while nodes[current].edge_count:
        node = nodes[current]
        choice = puct(options, nodes, node, edges[span(node)])
        if choice == NONE:
            return NONE
        edge = node.first_edge + choice
        if edges[edge].child == NONE:
            edges[edge].q = node.value  # until the evaluator answers
            leaf = expand(rules, options, tree.game[0], tree.counts[0], nodes, edges, current, edge)
            if nodes[leaf].value:  # only a decided game has one yet
                nodes[leaf].proof = rules.no_move_result
            return leaf
        current = edges[edge].child
    return current


@inlined
def _prove_above(nodes: Array, edges: Array, leaf: int) -> None:
    index = leaf
    while nodes[index].proof and nodes[index].parent != NONE:
        index = nodes[index].parent
        nodes[index].proof = _prove(nodes, nodes[index], edges[span(nodes[index])])


@inlined
def _prove(nodes: Array, node: Node, children: Array) -> int:
    """The quickest win among the edges, or the slowest loss if all lose, or else 0."""
    win = loss = 0
    all_lose = True
    for index in range(len(children)):
        proof = 0
        if children[index].visits:
            child = nodes[children[index].child]
            proof = child.proof if child.player == node.player else -child.proof
        if proof > 0 and (win == 0 or proof < win):
            win = proof
        loss, all_lose = min(loss, proof), all_lose and proof < 0
    return win + 1 if win else loss - 1 if all_lose else 0
