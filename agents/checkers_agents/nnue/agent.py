"""Any trained NNUE as a player."""

from pathlib import Path
from typing import Any, Self

from checkers_agents.alphabeta.search import Evaluation
from checkers_agents.bots.base import forwards_options
from checkers_agents.networks.checkpoint import load_network
from checkers_agents.networks.network import Network
from checkers_agents.nnue.champion import NnueSearch
from checkers_agents.nnue.evaluation import nnue_evaluation
from checkers_agents.nnue.network import NnueNetwork
from checkers_agents.weights.saved import CheckpointInfo, label_agent
from checkers_agents.weights.transfer import transfer_aid, transfer_refusal
from checkers_env import Rules
from checkers_env.options import join_options


class NnueAgent(NnueSearch):
    """An agent that uses your NNUE as the evaluation in `Champion`'s alpha-beta search.

    The weights are copied when the agent is created, so further training does not affect it. The
    other arguments are those of `Champion`.

    Args:
        network: An efficiently updatable neural network (NNUE) from `checkers train nnue`.
    """

    name = "nnue"
    description = name  # not a bot's property, since loading sets it

    @forwards_options(NnueSearch)
    def __init__(self, network: Network, depth: int | None = None, **options: Any) -> None:
        if not isinstance(network, NnueNetwork):
            raise ValueError("NnueAgent needs a network from `checkers train nnue`")
        super().__init__(depth, **options)
        self.rules, self._weights = network.rules, network.quantized()
        self.description = join_options(self.name, self._budget())
        self.aids_in_training: tuple[str, ...] = ()
        self.checkpoint_info: CheckpointInfo | None = None

    @classmethod
    @forwards_options(NnueSearch)
    def load(cls, path: str | Path, depth: int | None = None, **options: Any) -> Self:
        """Create the agent from a checkpoint or a run folder."""
        network, training = load_network(path)
        agent = cls(network, depth, **options)
        label_agent(agent, str(path), {}, training, path)
        return agent

    @property
    def aids(self) -> tuple[str, ...]:
        return super().aids + self.aids_in_training + (transfer_aid(self.rules),) * self.transfer

    def _evaluation(self, rules: Rules) -> Evaluation:
        if why := transfer_refusal(rules, self.rules, self.transfer):
            raise ValueError(f"{self.description} was trained for {why}")
        return nnue_evaluation(rules, self._weights)
