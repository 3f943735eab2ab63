"""Alpha-beta with an NNUE, and the shipped networks that make it the strongest bot."""

import json
from functools import cache
from typing import Any

from safetensors import safe_open

from checkers_agents.alphabeta.search import Evaluation
from checkers_agents.bots.base import forwards_options
from checkers_agents.bots.remembering import RememberingAlphaBeta
from checkers_agents.nnue.evaluation import nnue_evaluation
from checkers_agents.nnue.patterns import windows_of
from checkers_agents.nnue.quantized import Quantized, quantize
from checkers_agents.runtime.checks import checked_switch
from checkers_agents.weights.shipped import CHAMPION
from checkers_agents.weights.transfer import nearest_rules, transfer_refusal
from checkers_env import Rules
from checkers_env.options import Option


class NnueSearch(RememberingAlphaBeta):
    """The base class of the agents whose evaluation is an NNUE.

    However small the budget, the search may use 2,000 nodes to finish depth 1. The values from
    `search` are 125 times the network's output before its tanh.
    """

    version = 2

    @forwards_options(RememberingAlphaBeta)
    def __init__(self, depth: int | None = None, *, transfer: bool = False, **options: Any) -> None:
        super().__init__(depth, **options)
        self.transfer = checked_switch("transfer", transfer)

    @property
    def aids(self) -> tuple[str, ...]:
        nodes = "1 node" if self.nodes == 1 else "{:,} nodes"
        limits = {"depth {}": self.depth, nodes: self.nodes, "{:g} seconds": self.seconds}
        budget = " or ".join(words.format(limit) for words, limit in limits.items() if limit)
        return (f"alpha-beta search with {budget}", *super().aids)

    def _budget(self) -> dict[str, Option]:
        return super()._budget() | ({"transfer": True} if self.transfer else {})


class Champion(NnueSearch):
    """The strongest built-in bot: an alpha-beta search with a trained NNUE evaluation.

    Each named rule set has its own network, trained with `checkers train nnue`. The search keeps
    its state and any unspent budget between the moves of a game, so `nodes` and `seconds` limit the
    average cost of a decision. The other arguments are those of `AlphaBeta`.

    Args:
        transfer: Allow modified rules, such as "american:ply_limit=50". They are played with the
            network of the rule set that they derive from.
    """

    name = "champion"
    rule_sets = CHAMPION.rule_sets

    @property
    def aids(self) -> tuple[str, ...]:
        return super().aids + ("transfer from the named rule set",) * self.transfer

    def trained_for(self, rules: Rules) -> Rules:
        """Return the rule set whose network plays these rules, or raise ValueError if none can."""
        own = nearest_rules(self.rule_sets, rules)
        if why := transfer_refusal(rules, own, self.transfer):
            raise ValueError(
                f"champion was trained for {why}. To train a network for other rules, run "
                "`checkers train nnue --variant`"
            )
        return own

    def _evaluation(self, rules: Rules) -> Evaluation:
        return nnue_evaluation(rules, _shipped_weights(self.trained_for(rules)))


@cache
def _shipped_weights(rules: Rules) -> Quantized:
    with safe_open(CHAMPION.file(rules), "np") as file:  # `load_network` would load torch
        shape = json.loads(file.metadata()["architecture"])["patterns"]
        layers = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    return quantize(rules, layers, windows_of(rules, tuple(shape)))
