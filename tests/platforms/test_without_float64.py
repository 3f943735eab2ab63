"""Apple's GPUs have no float64. Here the CPU stands in for one."""

from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode

from checkers_agents.learners import imitation as imitation_learner
from checkers_agents.networks.network import NetworkConfig, make_network
from checkers_agents.nnue import network as nnue_network
from checkers_agents.runtime.hardware import widest_float
from checkers_env import BatchEnv
from checkers_experiments.dataset import write_dataset
from checkers_experiments.training import soundness, train
from tests.experiments.training.tiny import imitation


class NoFloat64(TorchFunctionMode):
    def __torch_function__(self, function, _types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        assert not (torch.is_tensor(result) and result.dtype == torch.float64), function
        return result


@pytest.fixture
def as_on_mps(monkeypatch):
    def enter():
        for module in (imitation_learner, nnue_network, soundness):
            monkeypatch.setattr(module, "widest_float", lambda _: widest_float(torch.device("mps")))
        return NoFloat64()

    return enter


def test_an_nnue_finds_the_same_patterns(as_on_mps):
    env = BatchEnv(16, seed=0, random_plies=(0, 40))
    network = make_network(env.rules, NetworkConfig(body="nnue", patterns=(4, 4)))
    network.patterns.data.normal_(generator=torch.Generator())
    observations = torch.tensor(env.reset().observation, dtype=torch.float32)
    usual = network.scores(observations)
    with as_on_mps():
        assert torch.equal(network.scores(observations), usual)


def test_imitation_learns(as_on_mps, tmp_path):
    config = imitation(write_dataset("random", tmp_path / "rows.npz", 500).path, steps=256)
    with as_on_mps():
        assert train(config, tmp_path / "run").finished


def test_ranks_compare_their_weights(as_on_mps):
    learner = SimpleNamespace(network=torch.nn.Linear(2, 2))
    group = SimpleNamespace(size=2, from_leader=lambda sums: [total + 1 for total in sums])
    with as_on_mps(), pytest.raises(ValueError, match="drifted apart"):
        soundness.require_same_weights(learner, group)
