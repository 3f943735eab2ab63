"""The sums behind each learner's targets, on games short enough to follow by eye."""

from dataclasses import replace

import pytest
import torch

from checkers_agents.hardware import choose_hardware
from checkers_agents.learners import alphazero, selfplay
from checkers_agents.learners.base import Setup
from checkers_agents.learners.dqn import Dqn, DqnConfig
from checkers_agents.learners.optimizer import OptimizerConfig
from checkers_agents.learners.ppo import Ppo, PpoConfig, signed_advantages
from checkers_agents.learners.returns import draw_returns, lambda_returns, outcome_chances
from checkers_agents.networks.model import Network, NetworkConfig
from checkers_env import Board, get_rules

DOUBLE_JUMP = "W:W18:B6,14"  # 18x9x2 wins
DOOMED = "B:W21,22,23,25,26,27,30,31:B14"  # Black has two moves, and each is captured


def setup(*fens, wdl=False):
    torch.manual_seed(0)
    network = Network(get_rules("american"), NetworkConfig(width=16, blocks=1, wdl=wdl))
    torch.nn.init.normal_(network.policy.weight)
    starts = [Board.from_fen(fen) for fen in fens] or None
    return Setup(network, OptimizerConfig(), choose_hardware(), 0, starts)


def column(*values):
    return torch.tensor(values)[:, None]


def test_lambda_returns_follow_the_mover():
    sequels = column(selfplay.OTHER_MOVER, selfplay.SAME_MOVER, selfplay.WON)
    values = column(0.0, 0.2, 0.6)
    assert lambda_returns(values, sequels, 1, 1).flatten().tolist() == [-1, 1, 1]
    halfway = lambda_returns(values, sequels, 0.5, 1).flatten().tolist()
    assert halfway == pytest.approx([-0.25, 0.5, 0.8])


def test_lambda_returns_stop_at_the_end_of_a_game():
    sequels = column(selfplay.DRAWN, selfplay.CUT_SHORT, selfplay.LOST, selfplay.OTHER_MOVER)
    returns = lambda_returns(column(0.5, 0.3, 0.1, 0.7), sequels, 1, 1)
    assert returns.flatten().tolist() == pytest.approx([0, 0.3, -1, 0.7])


def test_the_chance_of_a_draw_keeps_its_sign_and_stops_at_the_end_of_a_game():
    sequels = column(selfplay.OTHER_MOVER, selfplay.DRAWN, selfplay.WON, selfplay.CUT_SHORT)
    draws = draw_returns(column(0.2, 0.4, 0.6, 0.3), sequels, 0.5)
    assert draws.flatten().tolist() == pytest.approx([0.45, 0.7, 0.3, 0.3])


def test_a_value_and_a_chance_of_a_draw_make_three_chances():
    chances = outcome_chances(torch.tensor([0.2, -0.9]), torch.tensor([0.6, 0.5]))
    torch.testing.assert_close(chances, torch.tensor([[0.3, 0.6, 0.1], [0, 0.1, 0.9]]))


@pytest.mark.parametrize(
    ("fen", "outcome"), [(DOUBLE_JUMP, 0), ("W:WK4:BK29", 1), (DOOMED, 2)], ids=list("WDL")
)
def test_a_wdl_head_learns_how_the_games_end(fen, outcome):
    start = setup(fen, wdl=True)
    if outcome == 1:  # too far apart to meet before the count runs out
        rules = get_rules("american:ply_limit=2")
        network = Network(rules, start.network.config)
        start = replace(start, network=network, starts=[Board.from_fen(fen, rules)])
    config = alphazero.AlphaZeroConfig(games=8, rollout=4, reuse=8, batch_size=32)
    learner = alphazero.AlphaZero(config, start)
    for _ in range(10):
        learner.iterate(0.1)
    positions = learner._positions.read(torch.tensor([0]))
    assert learner.network.heads(positions.features)[1].softmax(dim=1)[0, outcome] > 0.7


@pytest.mark.parametrize(("fen", "value"), [(DOUBLE_JUMP, 1), (DOOMED, -1)])
def test_alphazero_stores_the_movers_result(fen, value):
    config = alphazero.AlphaZeroConfig(games=4, rollout=1, window=1, trace_decay=1, batch_size=4)
    learner = alphazero.AlphaZero(config, setup(fen))
    learner.iterate(0)
    returns = learner.memory()["returns"]
    assert (returns * value > 0).all()


@pytest.mark.parametrize(("chance", "cut"), [(0, False), (1, True)])
@pytest.mark.parametrize(("bias", "settled"), [(3, True), (0.5, False)])
def test_only_a_game_that_looks_settled_is_cut_short(bias, settled, chance, cut):
    search = {"simulations": 0}
    config = alphazero.AlphaZeroConfig(games=4, rollout=3, settled_cut=chance, search=search)
    learner = alphazero.AlphaZero(config, setup())
    learner.network.value.bias.data.fill_(bias)
    sequels = learner._play_rollout()
    assert ((sequels == selfplay.CUT_SHORT) == (cut and settled)).all()


def test_advantages_follow_the_mover():
    zeros = column(0.0, 0.0, 0.0)
    advantages = signed_advantages(column(0, 0, 1), column(-1, 1, 0), zeros, torch.ones(1), 1)
    assert advantages.flatten().tolist() == [-1, 1, 1]


def test_ppo_ratios_are_one_before_the_first_gradient_step():
    learner = Ppo(PpoConfig(games=16, rollout=40), setup())
    rollout, _ = learner.collect()
    terms = learner.losses(rollout, torch.arange(16 * 40))
    assert terms["approx_kl"].item() == pytest.approx(0, abs=1e-7)
    assert terms["policy_loss"].item() == pytest.approx(-rollout.advantages.mean().item(), abs=1e-5)


def test_ppo_on_a_forced_double_jump():
    learner = Ppo(PpoConfig(games=2, rollout=2, trace_decay=1, discount=1), setup(DOUBLE_JUMP))
    rollout, _ = learner.collect()
    assert rollout.returns.tolist() == [1] * 4
    assert rollout.log_probabilities.tolist() == [0] * 4
    assert learner.losses(rollout, torch.arange(4))["entropy"] == 0


def test_ppo_does_not_learn_its_rivals_moves():
    config = PpoConfig(games=2, rollout=2, pool_share=1, trace_decay=1)
    advantages = Ppo(config, setup(DOOMED)).collect()[0].advantages.reshape(2, 2)
    # The rival has Black in game 0, and White in game 1.
    assert advantages.sign().tolist() == [[0, -1], [1, 0]]


@pytest.mark.parametrize(("fen", "targets"), [(DOUBLE_JUMP, [1, 1]), (DOOMED, [-1, 1])])
def test_dqn_targets_follow_the_mover(fen, targets):
    learner = Dqn(DqnConfig(games=1, rollout=8, discount=1, batch_size=4), setup(fen))
    learner.iterate(0)
    assert learner._targets(torch.arange(2)).tolist() == targets


def test_dqn_targets_ignore_illegal_actions():
    learner = Dqn(DqnConfig(games=4, rollout=4, n_steps=1, batch_size=4), setup())
    learner.iterate(0)
    before = learner._targets(torch.arange(4))
    for network in (learner.network, learner._target):
        network.policy.bias.data[-1] += 1000  # a step backward, which no man can make
    assert torch.equal(learner._targets(torch.arange(4)), before)
