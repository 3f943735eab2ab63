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
from checkers_experiments.dataset import write_dataset
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import imitation, rows, tiny, weights, whole_and_resumed

RULES = get_rules("american")
ACTIONS = RULES.num_actions

# The gated network of `tiny`. It reads five planes, the marks, their best and two draw counters.
WIDTH, SLOTS = 16, 4 * 32
STEM = (5 * 32 + SLOTS + 3) * WIDTH
GATED = STEM + 3 * WIDTH**2 + WIDTH * (SLOTS + 3)

CONV_NET = """
from torch import nn
class Net(nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.first = nn.Conv2d(8, 4, 3, padding=1)
        self.second = nn.Conv2d(4, 6, 3, padding=1)
        self.heads = nn.Linear(6 * 64, rules.num_actions + 1)
    def forward(self, observations):
        hidden = self.second(self.first(observations.permute(0, 3, 1, 2)).relu()).relu()
        both = self.heads(hidden.flatten(1))
        return both[:, 1:], both[:, 0].tanh()
make_network = Net
"""
CONV = 64 * 9 * 8 * 4 + 64 * 9 * 4 * 6 + 6 * 64 * (ACTIONS + 1)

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
    assert counters.learning_flops == 6 * GATED * learned
    card, last = load_network(tmp_path)[1], rows(tmp_path)[-1]
    assert card["forward_flops"] == 2 * GATED
    for record in (card, last):
        assert record["parameters"] == GATED + 3 * WIDTH + SLOTS + 3 + 1
        assert record["selfplay_flops"] == counters.selfplay_flops
        assert record["training_flops"] == counters.selfplay_flops + counters.learning_flops


def test_a_users_network_under_ppo(tmp_path):
    counters = with_conv_net("ppo", tmp_path, learner__epochs=2, steps=512).counters
    bootstraps = counters.iterations * 32  # each game's position after the rollout
    assert counters.selfplay_flops == 2 * CONV * 512
    assert counters.learning_flops == 2 * CONV * (2 * 3 * 512 + bootstraps)


def test_a_target_network_counts_as_learning(tmp_path):
    counters = with_conv_net("dqn", tmp_path, learner__reuse=1, steps=512).counters
    assert counters.selfplay_flops == 2 * CONV * 512
    assert counters.learning_flops == 2 * CONV * 512 * (3 + 2)


def test_a_learner_with_its_own_iteration(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_ITERATION)
    changes = {"learner__name": str(tmp_path / "mine.py"), "steps": 20}
    counters = with_conv_net("quick", tmp_path, **changes).counters
    assert counters.selfplay_flops == 2 * 20 * CONV
    assert counters.learning_flops == 6 * 14 * CONV


def test_muzero_counts_its_model(tmp_path):
    counters = train(tiny("muzero", steps=512), tmp_path).counters
    root = GATED - 3 * WIDTH  # it has one value, and not three, and no best mark
    step = (2 + 2 * 3) * WIDTH**2 + WIDTH * (2 * ACTIONS + 4)
    assert counters.selfplay_flops == 2 * (512 * root + (counters.evaluations - 512) * step)
    assert counters.learning_flops == 6 * 512 * (root + 3 * step)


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
    assert network_flops(network, RULES) == 2 * 64 * for_each_square
    assert network.training and torch.backends.mkldnn.enabled
    assert torch.backends.mha.get_fastpath_enabled()


def test_a_layer_that_reads_a_view_of_a_weight():
    class Queried(nn.Module):
        def __init__(self):
            super().__init__()
            self.query, self.layer = nn.Parameter(torch.zeros(5)), nn.Linear(5, 3)

        def forward(self, observations):
            return self.layer(self.query.expand(len(observations), -1))

    assert network_flops(Queried(), RULES) == 2 * 5 * 3


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_scripted_network_trains_and_is_counted(tmp_path):
    script = "import torch\nmake_network = lambda rules: torch.jit.script(Net(rules))"
    (tmp_path / "net.py").write_text(CONV_NET + script)
    config = tiny("ppo", network__name=str(tmp_path / "net.py"), steps=256)
    assert train(config, tmp_path / "run").counters.selfplay_flops == 2 * CONV * 256


def test_imitation_counts_the_rows_that_it_learns_from_and_not_its_tests(tmp_path):
    write_dataset("random", tmp_path / "games.npz", 4000)
    counters = train(imitation(tmp_path / "games.npz", steps=512), tmp_path / "run").counters
    assert "test/accuracy" in rows(tmp_path / "run")[-1] and counters.selfplay_flops == 0
    assert counters.learning_flops == 3 * 512 * load_network(tmp_path / "run")[1]["forward_flops"]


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
