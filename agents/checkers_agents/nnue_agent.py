"""Alpha-beta with an NNUE as a player."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from checkers_agents.alphabeta import nnue
from checkers_agents.alphabeta.search import search_kernel
from checkers_agents.bots.alphabeta import AlphaBeta
from checkers_agents.networks.checkpoint import load_network
from checkers_agents.networks.network import Network, NnueNetwork
from checkers_env import Rules, variant_name
from checkers_env.options import join_options


class NnueAgent(AlphaBeta):
    """`AlphaBeta`, with the network's weights as they are now for its evaluation.

    However small its budget, it has 2,000 nodes in which to finish depth 1. The values of `search`
    are 125 times the network's output before its tanh.
    """

    name = "nnue"
    description = name  # not a bot's property, since loading sets it
    _first_iteration_nodes = 2000

    def __init__(
        self,
        network: Network,
        depth: int | None = None,
        *,
        nodes: int | None = None,
        seconds: float | None = None,
        tables: int | bool | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        if not isinstance(network, NnueNetwork):
            raise ValueError("NnueAgent needs a network from `checkers train nnue`")
        super().__init__(
            depth, nodes=nodes, seconds=seconds, tables=tables, seed=seed, threads=threads
        )
        self.rules, self._weights = network.rules, network.quantized()
        self.description = join_options(self.name, self._budget())
        self._used_tables = False

    @classmethod
    def load(
        cls,
        path: str | Path,
        depth: int | None = None,
        *,
        nodes: int | None = None,
        seconds: float | None = None,
        tables: int | bool | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Self:
        """From a checkpoint or a run folder."""
        network, training = load_network(path)
        agent = cls(
            network, depth, nodes=nodes, seconds=seconds, tables=tables, seed=seed, threads=threads
        )
        agent.description = join_options(str(path), agent._budget())
        agent._used_tables = bool(training.get("used_tables"))
        return agent

    @property
    def aids(self) -> tuple[str, ...]:
        nodes = "1 node" if self.nodes == 1 else "{:,} nodes"
        limits = {"depth {}": self.depth, nodes: self.nodes, "{:g} seconds": self.seconds}
        budget = " or ".join(words.format(limit) for words, limit in limits.items() if limit)
        trained = ("trained on endgames chosen by tables",) * self._used_tables
        return (f"alpha-beta search with {budget}", *super().aids, *trained)

    def _evaluation(self, rules: Rules) -> tuple[Callable[..., None], Any]:
        if rules != self.rules:
            raise ValueError(
                f"{self.description} was trained for {variant_name(self.rules)}, "
                f"and cannot play {variant_name(rules)}"
            )
        return search_kernel(nnue.evaluate), nnue.new_evaluation(rules, self._weights)
