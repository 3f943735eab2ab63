"""Parameters and FLOPs, against counts by hand. A multiply-add is two FLOPs."""

import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from checkers_agents import load_network
from checkers_agents.networks.flops import network_flops
from checkers_env import get_rules
from checkers_experiments.curves import plot_runs
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import rows, tiny, weights, whole_and_resumed

RULES = get_rules("american")
SEEN, ACTIONS = 8 * 8 * 8, RULES.num_actions

# The gated network of `tiny`. It reads five planes, the exposure marks and two draw counters.
WIDTH, SLOTS = 16, 4 * 32
STEM = (5 * 32 + SLOTS + 2) * WIDTH
GATED = STEM + 3 * WIDTH**2 + WIDTH * (SLOTS + 3)

CONV_NET = """
from torch import nn
class Net(nn.Module):
    def __init__(self, rules, frozen=False):
        super().__init__()
        self.first = nn.Conv2d(8, 4, 3, padding=1).requires_grad_(not frozen)
        self.second = nn.Conv2d(4, 6, 3, padding=1)
        self.heads = nn.Linear(6 * 64, rules.num_actions + 1)
    def forward(self, observations):
        hidden = self.second(self.first(observations.permute(0, 3, 1, 2)).relu()).relu()
        both = self.heads(hidden.flatten(1))
        return both[:, 1:], both[:, 0].tanh()
make_network = Net
"""
FIRST, SECOND, HEADS = 64 * 9 * 8 * 4, 64 * 9 * 4 * 6, 6 * 64 * (ACTIONS + 1)
CONV = FIRST + SECOND + HEADS

OWN_ITERATION = """
import torch
from checkers_agents.learners.base import Learner, Report
class Mine(Learner):
    def iterate(self, progress):
        with torch.no_grad():
            self.network(torch.zeros(10, 8, 8, 8))
        self.optimizer.step(self.network(torch.zeros(7, 8, 8, 8))[1].sum())
        return Report(10, 10, {})
"""


def with_conv_net(preset, folder, **changes):
    (folder / "net.py").write_text(CONV_NET)
    return train(tiny(preset, network__name=str(folder / "net.py"), **changes), folder / "run")


def test_a_built_in_network_under_alphazero(tmp_path):
    counters = train(tiny(), tmp_path).counters
    learned = 1.5 * counters.steps  # the preset's replay ratio
    assert counters.selfplay_flops == 2 * GATED * counters.evaluations
    # A layer has a gradient for its weights and one for its input, except for the first.
    assert counters.learning_flops == 2 * (3 * GATED - STEM) * learned
    card, last = load_network(tmp_path)[1], rows(tmp_path)[-1]
    assert card["forward_flops"] == 2 * GATED
    for record in (card, last):
        assert record["parameters"] == GATED + 3 * WIDTH + SLOTS + 3 + 1
        assert record["selfplay_flops"] == counters.selfplay_flops
        assert record["training_flops"] == counters.selfplay_flops + counters.learning_flops


@pytest.mark.parametrize(
    ("frozen", "backward"), [(False, 2 * CONV - FIRST), (True, SECOND + 2 * HEADS)]
)
def test_a_users_network_under_ppo(frozen, backward, tmp_path):
    changes = {"learner__epochs": 2, "network__options__frozen": frozen, "steps": 512}
    counters = with_conv_net("ppo", tmp_path, **changes).counters
    bootstraps = counters.iterations * 32  # each game's position after the rollout
    assert counters.selfplay_flops == 2 * CONV * 512
    assert counters.learning_flops == 2 * (2 * 512 * (CONV + backward) + bootstraps * CONV)


def test_a_target_network_counts_as_learning(tmp_path):
    counters = with_conv_net("dqn", tmp_path, learner__reuse=1, steps=512).counters
    assert counters.selfplay_flops == 2 * CONV * 512
    assert counters.learning_flops == 2 * 512 * (3 * CONV - FIRST + 2 * CONV)


def test_a_learner_with_its_own_iteration(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_ITERATION)
    changes = {"learner__name": str(tmp_path / "mine.py"), "steps": 20}
    counters = with_conv_net("quick", tmp_path, **changes).counters
    assert counters.selfplay_flops == 2 * 20 * CONV
    assert counters.learning_flops == 2 * 14 * (3 * CONV - FIRST)


def test_muzero_counts_its_model(tmp_path):
    counters = train(tiny("muzero", steps=512), tmp_path).counters
    root = GATED - 2 * WIDTH  # it has one value, and not three
    step = (2 + 2 * 3) * WIDTH**2 + WIDTH * (2 * ACTIONS + 4)
    assert counters.selfplay_flops == 2 * (512 * root + (counters.evaluations - 512) * step)
    assert counters.learning_flops == 2 * 512 * (3 * root - STEM + 3 * 3 * step)


class OverSquares(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, observations):
        answer = self.layer(observations.flatten(1, 2))
        hidden = answer[0] if isinstance(answer, tuple) else answer
        return hidden.flatten(1)[:, :ACTIONS], hidden.mean((1, 2))


@pytest.mark.parametrize(
    ("layer", "for_each_square"),
    [
        (nn.LSTM(8, 4, batch_first=True), 4 * 4 * (8 + 4)),
        (nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 4 * 64 + 2 * 8 * 16 + 2 * 64 * 8),
    ],
    ids=["lstm", "transformer"],
)
def test_layers_that_torch_fuses(layer, for_each_square):
    network = OverSquares(layer)
    assert network_flops(network, RULES).inference == 2 * 64 * for_each_square
    assert network.training and all(weight.grad is None for weight in network.parameters())
    assert torch.backends.mkldnn.enabled


def test_a_budget_in_flops_ends_the_run_and_resumes_exactly(tmp_path):
    whole, split = whole_and_resumed(tiny(flops=2e8), tmp_path, 2)
    spent = [row["training_flops"] for row in rows(whole)]
    assert spent[-2] < 2e8 <= spent[-1] and len(spent) > 2
    assert [row["training_flops"] for row in rows(split)] == spent
    assert weights(whole) == weights(split)
    (line,) = plot_runs(whole, metrics="policy_loss", x="training_flops").axes[0].lines
    assert list(line.get_xdata()) == spent


def test_an_older_runs_flops_stay_unknown(tmp_path):
    run = shutil.copytree(Path(__file__).with_name("run_format_3"), tmp_path / "run")
    with pytest.raises(ValueError, match="before FLOPs were counted"):
        resume(run, {"flops": 1e9})
    for more in (1, 2):
        result = resume(run, {"steps": rows(run)[-1]["steps"] + more})
        assert result.counters.training_flops is None and "training_flops" not in rows(run)[-1]
    with pytest.raises(ValueError, match="before training_flops were counted"):
        plot_runs(run, x="training_flops")
