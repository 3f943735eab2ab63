"""Alpha-beta with an NNUE, and the shipped networks that make it the strongest bot."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

from safetensors import safe_open

from checkers_agents.alphabeta import nnue
from checkers_agents.alphabeta.search import search_kernel
from checkers_agents.alphabeta.selectivity import NNUE_FLYING_KINGS, NNUE_STEPPING_KINGS
from checkers_agents.bots.alphabeta import AlphaBeta
from checkers_agents.networks.nnue_quantized import Quantized, quantize
from checkers_agents.networks.patterns import windows_of
from checkers_agents.paths import champion_weights
from checkers_env import Rules
from checkers_env.engine.records import Array


class NnueSearch(AlphaBeta):
    """`AlphaBeta` with an NNUE for its evaluation, and the pruning that suits one.

    However small its budget, it has 2,000 nodes in which to finish depth 1. The values of `search`
    are 125 times the network's output before its tanh.
    """

    _first_iteration_nodes = 2000

    @property
    def aids(self) -> tuple[str, ...]:
        nodes = "1 node" if self.nodes == 1 else "{:,} nodes"
        limits = {"depth {}": self.depth, nodes: self.nodes, "{:g} seconds": self.seconds}
        budget = " or ".join(words.format(limit) for words, limit in limits.items() if limit)
        return (f"alpha-beta search with {budget}", *super().aids)

    def _weights_for(self, rules: Rules) -> Quantized:
        raise NotImplementedError

    def _selectivity(self, rules: Rules) -> Array:
        return NNUE_STEPPING_KINGS if rules.kings == "step" else NNUE_FLYING_KINGS

    def _evaluation(self, rules: Rules) -> tuple[Callable[..., None], Any]:
        return search_kernel(nnue.evaluate), nnue.new_evaluation(rules, self._weights_for(rules))


class Champion(NnueSearch):
    """Plays each named rule set with the network that `checkers train nnue` made for it."""

    name, version = "champion", 1

    def _weights_for(self, rules: Rules) -> Quantized:
        return _shipped_weights(rules)


@cache
def _shipped_weights(rules: Rules) -> Quantized:
    with safe_open(champion_weights(rules), "np") as file:  # `load_network` would load torch
        shape = json.loads(file.metadata()["architecture"])["patterns"]
        layers = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    return quantize(rules, layers, windows_of(rules, tuple(shape)))
