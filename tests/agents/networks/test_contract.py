"""Each private shortcut of the built-in networks against the plain way, through observations."""

import numpy as np
import pytest
import torch

from checkers_agents import ModelAgent, TreeSearch, load_agent, load_network
from checkers_agents.learners import DQN, PPO, AlphaZero, Setup
from checkers_agents.learners.optimizer import OptimizerConfig
from checkers_agents.networks.evaluator import evaluate
from checkers_agents.networks.network import BuiltInNetwork, Network, NetworkConfig
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.hardware import choose_hardware
from checkers_env import VARIANTS, BatchEnv, Board, PdnGame, games_to_arrays, get_rules


class Plain(Network):
    """A network that is known only by its `forward`."""

    def __init__(self, network):
        super().__init__(network.rules, network.config)
        self.inner = network

    def forward(self, observations):
        return self.inner(observations)


def scrambled(variant):
    torch.manual_seed(0)
    config = NetworkConfig(body="gated", width=16, blocks=1, exposure=True, wdl=True)
    network = BuiltInNetwork(get_rules(variant), config)
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return network


def late_games(variant, count=64):
    """Some are in mid-capture, or near a draw."""
    env = BatchEnv(count, variant, seed=0, random_plies=(0, 150))
    env.reset()
    for _ in range(5):
        env.step(env.sample_actions())
    return env.games()


@pytest.mark.parametrize("variant", [*VARIANTS, "american:ply_limit=9", "russian:ply_limit=none"])
def test_packed_positions_and_slots_give_what_observations_and_actions_do(variant):
    network, games = scrambled(variant), late_games(variant, 1000)
    assert games.mid_capture.any()
    positions = Positions.of_games(network.rules, choose_hardware(), games.records)
    short, plain = evaluate(network, positions), evaluate(Plain(network), positions)
    assert short.by_slot and not plain.by_slot
    target, action = plain.policy.probs().flip(0), plain.policy.sample(torch.Generator())
    for read in (
        lambda output: (output.logits * positions.action_mask(), output.values, output.extras),
        lambda output: (output.policy.probs(), output.policy.entropy(), output.policy.mode()),
        lambda output: output.policy.cross_entropy(target),
        lambda output: (output.policy.log_prob(action), output.policy.log_ratio_to_mode(action)),
    ):
        torch.testing.assert_close(read(short), read(plain))


@pytest.mark.parametrize("wrap", [lambda network: network, Plain])
@pytest.mark.parametrize("read_before", [False, True])
def test_an_edit_of_the_logits_reaches_the_policy(wrap, read_before):
    network, games = scrambled("american"), late_games("american")
    positions = Positions.of_games(network.rules, choose_hardware(), games.records)
    output = evaluate(wrap(network), positions)
    if read_before:
        output.policy.entropy()
    output.logits.mul_(3)
    expected = output.logits.masked_fill(~positions.action_mask(), -torch.inf).softmax(dim=1)
    both = output.policy.probs(), expected
    torch.testing.assert_close(*both)
    weight = network.policy.weight
    gradients = (torch.autograd.grad(p.square().sum(), weight, retain_graph=True) for p in both)
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("variant", ["american", "international"])
def test_a_network_a_module_and_a_function_search_alike(variant):
    network, games = scrambled(variant), late_games(variant, 24)
    network.neck.register_forward_hook(lambda *_: None)  # which keeps the solver on torch
    for search in (
        lambda evaluator: TreeSearch(evaluator, 8, "gumbel").run(games),
        lambda evaluator: TreeSearch(evaluator, 8, "puct").run(games),
        lambda evaluator: ModelAgent(evaluator, 24).policy(games),
    ):
        short = search(network)
        np.testing.assert_equal(search(Plain(network)), short)
        for found, expected in zip(search(network.predict), short, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("variant", ["american", "russian"])
@pytest.mark.parametrize("kind", [AlphaZero, PPO, DQN])
def test_the_gradients_are_those_of_the_plain_way(kind, variant):
    network = scrambled(variant)
    setup = Setup(network, OptimizerConfig(), choose_hardware(), 0, None, (0, 60))
    learner = kind(kind.Config(games=16, rollout=5, batch_size=64), setup)
    gradients = []

    def compare(batch):
        for model in (network, Plain(network)):
            loss = sum(learner.loss(batch, learner.evaluate(batch, model)).values())
            gradients.append(torch.autograd.grad(loss, list(network.parameters())))

    learner.gradient_step = compare
    learner.iterate(0)
    torch.testing.assert_close(gradients[0], gradients[1])


def test_the_logits_of_pretrained_are_by_the_environments_actions():
    agent, board = load_agent("pretrained:sims=0"), Board()
    while not board.outcome():
        board.push(agent.choose(board))
    arrays = games_to_arrays([PdnGame.from_board(board)])
    network, training = load_network("pretrained")
    logits, values = network.predict(arrays.observation, arrays.action_mask)
    assert training["learner"] == "alphazero" and not logits.requires_grad
    assert logits.argmax(dim=1).tolist() == arrays.action.tolist()
    assert (logits.softmax(dim=1).numpy()[arrays.action_mask == 0] == 0).all()
    assert values.shape == (len(logits),)


def test_what_is_no_observation_is_refused():
    network = scrambled("american")
    observations, masks = late_games("american", 4).observe()
    for given, cause in (
        ((observations[0], masks[0]), r"shape \(N, 8, 8, 8\), not \(8, 8, 8\)"),
        ((late_games("international", 4).observe()), "observations in american"),
        ((observations, masks[:2]), "4 observations, and 2 masks"),
        ((observations.transpose(0, 3, 1, 2), masks), "not observations of positions"),
        ((observations / 2, masks), "not observations of positions"),
    ):
        with pytest.raises(ValueError, match=cause):
            network.predict(*given)
