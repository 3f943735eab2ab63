"""The NNUE's compiled passes against plain torch, and the player that it makes."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from checkers_agents import NnueAgent, load_agent, load_network
from checkers_agents.alphabeta.state import DECIDED
from checkers_agents.networks.checkpoint import save_network
from checkers_agents.networks.network import NetworkConfig, make_network
from checkers_agents.networks.positions import Positions
from checkers_agents.nnue.quantized import forward, new_inference
from checkers_agents.runtime.hardware import choose_hardware, torch_threads
from checkers_env import VARIANTS, BatchEnv, Board, Games, get_rules
from checkers_env.engine.compiling import kernel
from checkers_env.engine.position import load_position
from checkers_env.engine.rule_masks import rule_masks_of
from checkers_experiments.analysis import Analyst
from checkers_experiments.play.roster import Roster

FIXTURE = Path(__file__).with_name("nnue_format_1.safetensors")
CASES = [(name, {}) for name in (*VARIANTS, "american:size=4,rows=1", "russian:size=10,rows=4")] + [
    ("american", {"width": 64, "buckets": 1}),
    ("international", {"patterns": (4, 4)}),
    ("german", {"patterns": (3, 4), "head_widths": (32, 16)}),
    ("spanish", {"patterns": (4, 4)}),
    ("turkish", {"patterns": (2, 3)}),
    ("turkish", {"width": 320, "head_widths": (48, 16), "buckets": 7}),
]


def random_network(variant, gain=3, **shape):
    """With weights large enough that sums are clipped at both ends, and values differ."""
    network = make_network(get_rules(variant), NetworkConfig(body="nnue", **shape))
    with torch.no_grad():
        for layer in (network.transformer, network.first, network.second):
            layer.weight *= gain
        if network.patterns is not None:
            network.patterns.normal_(generator=torch.Generator())
    return network


def random_games(variant):
    """Unrelated positions, and then the same ones a hop later, each beside its parent."""
    env = BatchEnv(48, variant, 0, random_plies=(0, 90))
    env.reset()
    before = Games(env.rules, env.records).copy()
    after = before.copy()
    after.step(env.sample_actions())
    return Games.concatenate([before, after]).select(np.arange(96).reshape(2, -1).T.ravel())


def plain_outputs(network, games):
    return network.scores(torch.tensor(games.observe()[0]))


def packed_values(network, games):
    positions = Positions.of_games(games.rules, choose_hardware(), games.records)
    return network.evaluate_packed(positions).values


@kernel
def _integer_outputs(rules, inference, games, outputs):
    for index in range(len(games)):
        outputs[index] = forward(rules, inference, load_position(games[index]))


def integer_outputs(network, games):
    outputs, inference = np.empty(len(games)), new_inference(network.quantized())
    _integer_outputs(rule_masks_of(games.rules), inference, games.records, outputs)
    return outputs


@pytest.mark.parametrize(("variant", "shape"), CASES)
def test_values_and_gradients_are_those_of_plain_torch(variant, shape):
    network, games = random_network(variant, **shape), random_games(variant)
    games = games.select(~games.finished)
    values = packed_values(network, games), plain_outputs(network, games).tanh()
    torch.testing.assert_close(*values)
    grads, weights = torch.linspace(-1, 1, len(games)), list(network.parameters())
    gradients = [torch.autograd.grad(value, weights, grads) for value in values]
    assert all(gradient.any() for gradient in gradients[0])
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("variant", "shape"), CASES)
def test_integer_inference_is_close_to_torch_and_the_same_in_any_order(variant, shape):
    network, games = random_network(variant, **shape), random_games(variant)
    found, expected = integer_outputs(network, games), plain_outputs(network, games).detach()
    assert np.abs(found - expected.numpy()).max() < 0.02 * expected.std()
    order = np.random.default_rng(0).permutation(len(games))
    assert integer_outputs(network, games.select(order)).tolist() == found[order].tolist()


def test_threads_share_a_large_batch_and_sum_its_gradients():
    network, games = random_network("american", patterns=(3, 4)), random_games("american")
    games, gradients = Games.concatenate([games] * 9), []
    for threads in (1, 3):
        with torch_threads(threads):
            values, grads = packed_values(network, games), torch.linspace(-1, 2, len(games))
            gradients.append(torch.autograd.grad(values, list(network.parameters()), grads))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(("variant", "shape"), [("turkish", (4, 4)), ("american6", (8, 2))])
def test_windows_that_are_too_large_are_refused(variant, shape):
    with pytest.raises(ValueError, match="must give 1 to 32 windows of at most 9"):
        random_network(variant, patterns=shape)


def test_large_weights_overflow_nothing_or_are_refused():
    network, games = random_network("international", width=1024), random_games("international")
    with torch.no_grad():
        network.transformer.weight.fill_(20)
        network.first.weight.fill_(50)
    expected = plain_outputs(network, games).detach()
    np.testing.assert_allclose(integer_outputs(network, games), expected, rtol=1e-3)
    with torch.no_grad():
        network.output.weight.fill_(1e30)
    found = NnueAgent(network, 1).search(Games.from_boards([Board("international")]))
    assert 1000 < abs(found["value"][0]) < DECIDED
    with pytest.raises(ValueError, match="too large for 16-bit sums"):
        NnueAgent(random_network("american", gain=1e5))


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_search_of_one_turn_finds_the_best_of_the_networks_values(variant):
    network, board = random_network(variant), Board(variant)
    replies = [board.copy() for _ in board.legal_moves()]
    for reply, move in zip(replies, board.legal_moves(), strict=True):
        reply.push(move)
    assert not any(move.captures for reply in replies for move in reply.legal_moves())
    best = -plain_outputs(network, Games.from_boards(replies)).min().item()
    agent = NnueAgent(network, 1)
    assert agent.search(Games.from_boards([board]))["value"][0] == pytest.approx(125 * best, abs=1)
    assert agent.evaluations >= len(replies)


def test_a_score_fades_only_once_a_draw_by_count_is_near():
    def score(plies_played):
        games = Games.from_boards([Board.from_fen("B:WK32:BK1,K2", network.rules)])
        games.records["quiet"] = plies_played
        return NnueAgent(network, 1).search(games)["value"][0]

    network = random_network("american:ply_limit=30")
    with torch.no_grad():
        network.output.bias += 8
    assert score(0) == score(5) < score(15) < score(28) < score(29) == 0


def test_threads_and_copies_change_nothing_and_budgets_hold():
    network, games = random_network("russian"), random_games("russian")
    games = games.select(~games.finished)
    one, three = (NnueAgent(network, nodes=3000, threads=threads) for threads in (1, 3))
    found = one.search(games)
    assert found.tolist() == three.search(games).tolist()
    assert one.evaluations == three.evaluations
    assert found.tolist() == pickle.loads(pickle.dumps(one)).search(games).tolist()
    assert found["nodes"].max() == 3000
    assert set(NnueAgent(network, nodes=1).search(games)["depth"]) == {1}


def test_the_first_format_loads_and_gives_its_values():
    network = load_network(FIXTURE)[0]
    assert (network.config.patterns, network.config.width) == ((), 64)
    games = Games.from_boards([Board(network.rules)])
    assert network.predict(games.observe()[0])[1].item() == pytest.approx(-0.094186, abs=1e-5)
    assert load_agent(FIXTURE).choose(games.board(0)) in games.board(0).legal_moves()


def test_a_checkpoint_is_an_agent_with_the_options_of_alphabeta(tmp_path):
    path = tmp_path / "model.safetensors"
    save_network(random_network("american"), path)
    assert load_agent(tmp_path).description == f"{path}:nodes=8000"
    assert load_agent(f"{tmp_path}:seconds=0.01").choose(Board()) in Board().legal_moves()
    seeing, blind = (load_agent(f"{tmp_path}:depth=1{more}") for more in (",tables=3", ""))
    assert seeing.aids == ("alpha-beta search with depth 1", "endgame tables")
    won = Games.from_boards([Board.from_fen("B:WK32:BK1,K2")])
    assert seeing.search(won)["value"] > DECIDED > blind.search(won)["value"]
    with pytest.raises(ValueError, match="unknown option 'sims'"):
        load_agent(f"{tmp_path}:sims=16")
    for name in (tmp_path, "champion", "perfect"):
        with pytest.raises(ValueError, match="unknown option 'ndoes'; did you mean 'nodes'"):
            load_agent(f"{name}:ndoes=16")
    with pytest.raises(ValueError, match="trained for american, and cannot play russian"):
        blind.choose(Board("russian"))

    report = Analyst(f"{tmp_path}:depth=2", tables=0).position(Board())
    assert {entry.move for entry in report.moves} == set(Board().legal_moves())
    roster = Roster([str(tmp_path)])
    seat = roster.seat(roster.named[0].id, 1, get_rules("american"))
    assert str(seat) == f"{tmp_path}:depth=3"
    assert roster.choose(seat, Board()) == load_agent(str(seat)).choose(Board())
