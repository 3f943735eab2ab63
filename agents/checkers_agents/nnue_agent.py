"""Any trained NNUE as a player."""

from pathlib import Path
from typing import Self

from checkers_agents.bots.champion import NnueSearch
from checkers_agents.networks.checkpoint import aids_in_training, load_network
from checkers_agents.networks.network import Network, NnueNetwork
from checkers_agents.networks.nnue_quantized import Quantized
from checkers_agents.saved_weights import CheckpointInfo
from checkers_agents.transfer import misfit_with, transfer_aid
from checkers_env import Rules
from checkers_env.options import join_options


class NnueAgent(NnueSearch):
    """The search of `champion`, with this network's weights as they are now."""

    name = "nnue"
    description = name  # not a bot's property, since loading sets it

    def __init__(
        self,
        network: Network,
        depth: int | None = None,
        *,
        nodes: int | None = None,
        seconds: float | None = None,
        tables: int | bool | None = None,
        transfer: bool = False,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        if not isinstance(network, NnueNetwork):
            raise ValueError("NnueAgent needs a network from `checkers train nnue`")
        super().__init__(
            depth,
            nodes=nodes,
            seconds=seconds,
            tables=tables,
            transfer=transfer,
            seed=seed,
            threads=threads,
        )
        self.rules, self._weights = network.rules, network.quantized()
        self.description = join_options(self.name, self._budget())
        self._aids_in_training: tuple[str, ...] = ()
        self.checkpoint_info: CheckpointInfo | None = None

    @classmethod
    def load(
        cls,
        path: str | Path,
        depth: int | None = None,
        *,
        nodes: int | None = None,
        seconds: float | None = None,
        tables: int | bool | None = None,
        transfer: bool = False,
        seed: int = 0,
        threads: int | None = None,
    ) -> Self:
        """From a checkpoint or a run folder."""
        network, training = load_network(path)
        agent = cls(
            network,
            depth,
            nodes=nodes,
            seconds=seconds,
            tables=tables,
            transfer=transfer,
            seed=seed,
            threads=threads,
        )
        agent.description = join_options(str(path), agent._budget())
        agent._aids_in_training = aids_in_training(training)
        agent.checkpoint_info = CheckpointInfo.of_training(training, path)
        return agent

    @property
    def aids(self) -> tuple[str, ...]:
        return super().aids + self._aids_in_training + (transfer_aid(self.rules),) * self.transfer

    def _weights_for(self, rules: Rules) -> Quantized:
        if why := misfit_with(rules, self.rules, self.transfer):
            raise ValueError(f"{self.description} was trained for {why}")
        return self._weights
