import pytest
import torch

from checkers_agents.networks.quantized import QuantizedNetwork
from checkers_agents.runtime.hardware import choose_hardware, torch_threads
from checkers_agents.search.config import SearchConfig
from checkers_agents.search.mcts import BatchSearch
from checkers_env import BatchEnv
from tests.agents.networks.test_bodies import scrambled


class StepByStep:
    """The same network, which the search does not recognise."""

    def __init__(self, network):
        self.network = network

    def evaluate_packed(self, positions):
        return self.network.evaluate_packed(positions)


@pytest.mark.parametrize(
    ("variant", "rule", "games"), [("american", "gumbel", 277), ("international", "puct", 21)]
)
def test_the_search_in_one_kernel_finds_what_its_steps_find(variant, rule, games):
    network = QuantizedNetwork(
        scrambled(variant, body="gated", exposure=True, exchanges=True, wdl=True)
    )
    config, found = SearchConfig(simulations=9, rule=rule, lean=15), []
    for evaluator in (network, StepByStep(network)):
        env = BatchEnv(games, variant, seed=0, random_plies=(0, 60))
        env.reset()
        with torch_threads(2):
            hardware = choose_hardware()
            search = BatchSearch(evaluator, env.rules, env.records, config, hardware, env.rngs)
            *results, outputs = search.run()
        value_logits = torch.cat([output.extras["value_logits"] for output in outputs])
        found.append([*results, value_logits, torch.as_tensor(env.rngs)])
    assert all(map(torch.equal, *found))
    assert (found[0][2].sum(dim=1) == 9).all()
