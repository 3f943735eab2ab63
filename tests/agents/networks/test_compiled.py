"""The forward pass that the solver runs in its kernel, against torch."""

import numpy as np
import pytest
import torch

from checkers_agents import ModelAgent
from checkers_agents.hardware import choose_hardware
from checkers_agents.networks.compiled import can_compile, forward, layers_of, new_activations
from checkers_agents.networks.features import slot_count
from checkers_agents.networks.network import NetworkConfig, make_network
from checkers_agents.networks.positions import Positions
from checkers_agents.search import solver
from checkers_env import BatchEnv, Board, Games, get_rules
from checkers_env.engine.compiling import kernel
from checkers_env.engine.rule_masks import rule_masks_of

SHAPES = [
    ("american", {"body": "gated", "width": 48, "blocks": 2, "exposure": True, "wdl": True}),
    ("international", {"body": "gated", "width": 21, "blocks": 1}),
    ("turkish", {"body": "mlp", "width": 32, "blocks": 3, "exposure": True}),
    ("american6", {"body": "mlp", "width": 9, "blocks": 0, "wdl": True}),
]


def random_network(variant, shape):
    network, rng = make_network(get_rules(variant), NetworkConfig(**shape)), torch.Generator()
    for weight in network.parameters():
        weight.detach().normal_(std=0.15, generator=rng)
    return network.eval()


def random_games(variant, count=40):
    env = BatchEnv(count, variant, 0, random_plies=(0, 60))
    env.reset()
    env.step(env.sample_actions())  # which leaves some in mid-capture
    return Games(env.rules, env.records).copy()


@kernel
def _forward(rules, layers, views, found):
    forward(rules, layers, views, found)


@pytest.mark.parametrize(("variant", "shape"), SHAPES)
def test_it_answers_as_torch_does_and_a_position_alone_as_in_company(variant, shape):
    network, games = random_network(variant, shape), random_games(variant)
    positions = Positions.of_games(games.rules, choose_hardware(), games.records)
    shared = rule_masks_of(games.rules), layers_of(network)
    found, alone = new_activations(network, len(games)), new_activations(network, 1)
    _forward(*shared, positions.views, found)
    expected = network.evaluate_packed(positions)
    np.testing.assert_allclose(
        found.logits[:, : slot_count(games.rules)], expected.head.detach(), atol=1e-4
    )
    np.testing.assert_allclose(found.values, expected.values.detach(), atol=1e-4)
    _forward(*shared, positions.views[-1:], alone)
    assert alone.logits[0].tolist() == found.logits[-1].tolist()


def test_the_solver_grows_the_same_trees_with_it_and_calls_no_torch(monkeypatch):
    network, games = random_network(*SHAPES[0]), random_games("american", 8)
    by_torch = ModelAgent(network.predict, sims=100).policy(games)
    monkeypatch.setattr(solver, "evaluate", None)
    np.testing.assert_allclose(ModelAgent(network, sims=100).policy(games), by_torch, atol=0.01)


def test_an_agent_follows_its_networks_weights():
    network = random_network(*SHAPES[3])
    agent, board = ModelAgent(network, sims=1), Board("american6")
    before = agent.analyze(board).value
    network.value.bias.data[0] += 5
    assert agent.analyze(board).value < before - 0.3  # each mover now expects to win


def test_other_networks_stay_with_torch():
    assert not can_compile(random_network("american", {"body": "conv", "width": 8}))
    assert not can_compile(random_network(*SHAPES[0]).double())
    whole, shortened, hooked = (random_network(*SHAPES[0]) for _ in range(3))
    shortened.blocks = shortened.blocks[:1]
    hooked.neck.register_forward_hook(lambda *_: None)
    assert [can_compile(network) for network in (whole, shortened, hooked)] == [True, False, False]
