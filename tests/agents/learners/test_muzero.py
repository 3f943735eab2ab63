"""MuZero's targets, the signs of its model, and its player."""

import math

import pytest
import torch

from checkers_agents.learners import MuZero, Setup
from checkers_agents.learners.optimizer import OptimizerConfig
from checkers_agents.networks.network import NetworkConfig, make_network
from checkers_agents.runtime.hardware import choose_hardware
from checkers_env import Board, Games, get_rules
from checkers_env.playing.decision import Limits


def new_network(**settings):
    config = {"body": "gated", "width": 16, "blocks": 1, "dynamics_blocks": 1} | settings
    return make_network(get_rules("american"), NetworkConfig(**config))


def learner_of(network, **settings):
    return MuZero(
        MuZero.Config(**settings), Setup(network, OptimizerConfig(), choose_hardware(), 0)
    )


def predicting(value, next_side):
    """A network whose model gives every state this value, for the root's player, and this side."""
    network = new_network()
    network.dynamics.outcome.bias.data[[0, 2 + next_side]] = torch.tensor([math.atanh(value), 9])
    return network


@torch.no_grad()
def test_the_models_targets_follow_the_mover_and_stop_where_a_game_does():
    learner = learner_of(new_network(), games=3, rollout=4)
    by_game = {
        "discount": [[-1, 1, -1, 1], [-1, 0, -1, -1], [1, -1, -1, -1]],
        "reward": [[0, 0, 0, 0], [0, 1, 0, 0], [0.5, 0, 0, 0]],
        "truncated": [[False] * 4, [False] * 4, [False, True, False, False]],
        "value_target": [[0.1, 0.2, 0.3, 0.4]] * 3,
    }
    played = learner.collect().with_columns({k: torch.tensor(v).T for k, v in by_game.items()})
    batch = learner.unrolled(played)
    known = batch.model_known
    assert known.tolist() == [[True] * 3, [True, True, False], [True, False, False]]
    assert batch.model_side[known].tolist() == [1, -1, -1, 1, -1, 1]
    assert batch.model_next_side[known].tolist() == [-1, -1, 1, -1, 0, 1]
    values = batch.model_value_target[known].tolist()
    assert values == pytest.approx([-0.2, -0.3, 0.4, -0.2, -1, 0.7])
    assert batch.model_action[0].equal(played.action[:3, 0])
    assert batch.model_policy_target[0].equal(played.policy_target[1:, 0])
    assert not batch.model_policy_target[1, 1].any()


@pytest.mark.parametrize("next_side", [1, 0, -1])
@pytest.mark.parametrize("side", [1, -1])
def test_a_step_is_worth_the_same_whoever_moves_next(side, next_side):
    embeddings = torch.tensor([[0.0] * 16 + [side]])
    step = predicting(0.5, next_side).dynamics(embeddings, torch.tensor([0]))
    rewards, discounts, _, values, after = step
    assert (discounts.item(), after[0, -1].item()) == (side * next_side, next_side)
    assert (rewards + discounts * values).item() == pytest.approx(side * 0.5)


def test_its_player_believes_the_model_and_not_the_rules():
    doomed = Games.from_boards([Board.from_fen("B:W21,23,25,26,27,30:B14")])  # both moves lose
    agent = MuZero.make_agent(predicting(0.5, -1), sims=16)
    assert agent.decide(doomed).value == pytest.approx([0.5])
    assert agent.aids == ("search of a learned model with 16 simulations",)
    assert agent.with_limits(Limits(seconds=1)).budget == agent.budget
    with pytest.raises(ValueError, match="unknown rule for a learned model 'solver'"):
        MuZero.make_agent(new_network(), rule="solver")


@pytest.mark.parametrize(("next_side", "for_each_step"), [(-1, 13), (0, 3)])
def test_it_counts_the_root_and_each_step_of_the_model(next_side, for_each_step):
    """Where the model ends every game at once, each of the two candidates is evaluated once."""
    search = {"simulations": 12, "candidates": 2}
    learner = learner_of(predicting(0, next_side), games=4, rollout=2, unroll=1, search=search)
    report = learner.iterate(0)
    assert report.evaluations == for_each_step * report.steps


def test_it_refuses_what_it_cannot_train_or_play():
    with pytest.raises(ValueError, match=r"needs a built-in network with network\.dynamics_blocks"):
        learner_of(new_network(dynamics_blocks=0))
    with pytest.raises(ValueError, match="dynamics_blocks does not apply to the body conv"):
        new_network(body="conv")
    with pytest.raises(ValueError, match="unroll must be less than rollout"):
        MuZero.Config(rollout=3, unroll=3)
    network = new_network()
    network.transfer = True
    with pytest.raises(ValueError, match="has logits for 128 actions, and cannot transfer"):
        MuZero.make_agent(network).choose(Board("russian"))
