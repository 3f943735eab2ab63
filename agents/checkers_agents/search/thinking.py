"""The search for play: a tree for each game, grown on the CPU until its budget is spent."""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from checkers_agents.budgets import checked_seconds
from checkers_agents.hardware import Hardware
from checkers_agents.networks.inputs import slot_count
from checkers_agents.search import solver
from checkers_agents.search.batched import MAX_SIMULATIONS, Evaluator, edges_per_node
from checkers_agents.search.tree import EDGE, NODE, NONE, TREE
from checkers_env import Rules
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.options import whole_number

_MAX_SECONDS = 3600
_MOST_LEAVES = 48  # of one tree in a network call
_VISITS_PER_LEAF = 16
_WORTH_OF_VISITS = 0.1  # in value, for e times as many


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


class GameTree:
    """What is known of one position. `game` is an array of one engine record."""

    def __init__(
        self,
        rules: Rules,
        game: Array,
        room: int,
        older: "GameTree | None" = None,
        kept: int = NONE,
    ) -> None:
        """With space for `room` more simulations than `older` had below its node `kept`."""
        size = 1 + room + (int(older.nodes["visits"][kept]) if older else 0)
        self.game, self.counts = game, np.zeros(1, TREE)
        self.nodes: Array = np.empty(size, NODE)
        inherited = len(older.edges) if older else slot_count(rules)
        self.edges: Array = np.empty(inherited + room * edges_per_node(rules), EDGE)
        source = older or self
        solver.begin(game, self.counts, self.nodes, self.edges, source.nodes, source.edges, kept)

    @property
    def simulations(self) -> int:
        return int(self.counts["simulations"][0])

    def choices(self, node: int) -> Array:
        first, count = self.nodes["first_edge"][node], self.nodes["edge_count"][node]
        return self.edges[first : first + count]

    def policy(self, node: int, edge: Any) -> float:
        """The network's own probability, which the solver's priors soften."""
        logits = self.choices(node)["logit"].astype(np.float64) / solver.PRIOR_WEIGHT
        own = float(edge["logit"]) / solver.PRIOR_WEIGHT
        return math.exp(own - np.logaddexp.reduce(logits))

    def proof(self, node: int, edge: Any) -> int:
        """What is proven of an edge of `node` for that node's mover, as in `Node.proof`."""
        if edge["child"] == NONE:
            return 0
        child = self.nodes[edge["child"]]
        return int(child["proof"]) * (1 if child["player"] == self.nodes["player"][node] else -1)

    def merit(self, node: int, edge: Any) -> tuple[float, float]:
        """Higher for a better edge. A value counts for more, the more visits bear it out."""
        if proof := self.proof(node, edge):
            return math.copysign(2, proof), -proof
        if not edge["visits"]:
            return -1, edge["prior"]
        trust = _WORTH_OF_VISITS * math.log(edge["visits"])
        return 0, edge["value"] + trust + 1e-3 * edge["prior"]

    def ranked(self, node: int) -> list[Any]:
        """The node's edges, best first."""
        return sorted(self.choices(node), key=lambda edge: self.merit(node, edge), reverse=True)

    def shrink(self) -> int:
        """Give back the unused space, and return the bytes that remain."""
        self.nodes = self.nodes[: self.counts["node_count"][0]].copy()
        self.edges = self.edges[: self.counts["edge_count"][0]].copy()
        return self.nodes.nbytes + self.edges.nbytes


def think(
    evaluate: Evaluator, hardware: Hardware, trees: Sequence[GameTree], budget: Budget
) -> None:
    """Grow the trees side by side, with one network call a round for the leaves of all."""
    deadline, rule_masks = (
        time.perf_counter() + budget.seconds,
        rule_masks_array(evaluate.layout.rules),
    )
    room = len(trees) * min(_MOST_LEAVES, budget.simulations + 1)
    features, leaves = evaluate.layout.new_features(Cpu(), room), np.empty(room, np.int64)
    while trees:
        bounds = [0]
        for tree in trees:
            bounds.append(
                bounds[-1] + _gather(rule_masks, tree, budget, leaves, features, bounds[-1])
            )
        if bounds[-1]:
            logits, values = _evaluate(evaluate, hardware, features[: bounds[-1]])
        for tree, start, stop in zip(trees, bounds, bounds[1:], strict=False):
            if stop > start:
                answers = leaves[start:stop], logits[start:stop], values[start:stop]
                solver.absorb(rule_masks, tree.nodes, tree.edges, *answers)
        if time.perf_counter() >= deadline:
            return
        trees = [
            tree
            for tree in trees
            if tree.simulations < budget.simulations and not tree.nodes["proof"][0]
        ]


def _gather(
    rule_masks: Array, tree: GameTree, budget: Budget, leaves: Array, features: Array, start: int
) -> int:
    """Leaves chosen together cannot learn from each other, so a small tree gives few at once."""
    wanted = min(1 + int(tree.nodes["visits"][0]) // _VISITS_PER_LEAF, _MOST_LEAVES)
    rows = slice(start, start + max(1, min(wanted, budget.simulations - tree.simulations)))
    buffers = leaves[rows], features[rows]
    return solver.gather(rule_masks, tree.game, tree.counts, tree.nodes, tree.edges, *buffers)


def _evaluate(evaluate: Evaluator, hardware: Hardware, features: Array) -> tuple[Array, Array]:
    with torch.inference_mode():
        logits, values = evaluate(hardware.tensor(features))
    answers = logits.cpu().numpy(), values.cpu().numpy()
    if not all(np.isfinite(answer).all() for answer in answers):  # no edge could be chosen
        raise ValueError("the network's outputs are not finite: its weights are too large")
    return answers
