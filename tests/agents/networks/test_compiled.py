"""The forward pass that the solver and the raw policy run as a kernel, against torch."""

import numpy as np
import pytest
import torch

from checkers_agents import ModelAgent, load_agent
from checkers_agents.networks.compiled import compile_network
from checkers_agents.networks.network import NetworkConfig, make_network
from checkers_agents.networks.positions import Positions
from checkers_agents.players import model_agent
from checkers_agents.runtime.hardware import choose_hardware, torch_threads
from checkers_agents.search import solver
from checkers_env import BatchEnv, Board, Games, get_rules

SHAPES = [
    ("american", {"body": "gated", "width": 48, "blocks": 2, "exposure": True, "wdl": True}),
    ("international", {"body": "gated", "width": 21, "blocks": 1}),
    ("turkish", {"body": "mlp", "width": 32, "blocks": 3, "exposure": True, "exchanges": True}),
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


@pytest.mark.parametrize(("variant", "shape"), SHAPES)
def test_it_answers_as_torch_does_and_a_position_alone_as_in_company(variant, shape):
    network, games = random_network(variant, shape), random_games(variant)
    positions, last = (
        Positions.of_games(games.rules, choose_hardware(), records)
        for records in (games.records, games.records[-1:])
    )
    compiled = compile_network(network)
    found, expected = compiled.evaluate_packed(positions), network.evaluate_packed(positions)
    for read in (lambda o: o.head, lambda o: o.values, lambda o: o.extras):
        torch.testing.assert_close(read(found), read(expected), atol=1e-4, rtol=0)
    assert torch.equal(compiled.evaluate_packed(last).head[0], found.head[-1])


@pytest.mark.parametrize(("variant", "shape"), SHAPES)
def test_the_raw_policy_plays_torchs_best_actions_even_among_ties(variant, shape):
    network, games = random_network(variant, shape), random_games(variant, 100)
    agent = ModelAgent(network, sims=0)
    for scale in (1, 1e-3, 1e-5, 0):
        for weight in network.policy.parameters():
            weight.data *= scale
        with torch_threads(2):
            assert agent.choose_actions(games).tolist() == agent.policy(games).argmax(1).tolist()


def test_a_loaded_raw_policy_neither_calls_torch_nor_looks_for_new_weights(monkeypatch):
    agent, games = load_agent("pretrained:sims=0"), Games.from_boards([Board()])
    expected = agent.decide(games).action
    monkeypatch.setattr(model_agent, "evaluate", None)
    monkeypatch.setattr(model_agent, "compile_network", None)
    assert agent.choose_actions(games) == expected


@pytest.mark.parametrize("head", ["policy", "value"])
def test_the_raw_policy_refuses_outputs_that_are_not_finite(head):
    network = random_network(*SHAPES[0])
    getattr(network, head).bias.data[:] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        ModelAgent(network, sims=0).choose(Board())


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


def test_a_loaded_agent_follows_changes_to_its_evaluator():
    agent = load_agent("pretrained:sims=0")
    network, favourite = agent.evaluator, agent.choose(Board())
    for weight in network.policy.parameters():
        weight.data *= -1
    assert agent.choose(Board()) != favourite
    network.policy.register_forward_hook(lambda _layer, _inputs, logits: -logits)
    assert agent.choose(Board()) == favourite


def test_other_networks_stay_with_torch():
    assert not compile_network(random_network("american", {"body": "conv", "width": 8}))
    assert not compile_network(random_network(*SHAPES[0]).double())
    whole, shortened, hooked = (random_network(*SHAPES[0]) for _ in range(3))
    shortened.blocks = shortened.blocks[:1]
    hooked.neck.register_forward_hook(lambda *_: None)
    assert compile_network(whole) and not compile_network(shortened) and not compile_network(hooked)
