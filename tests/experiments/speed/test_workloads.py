"""Each workload must report the work that it really did."""

from collections import Counter

import numpy as np
import pytest
import torch

from checkers_agents.networks.network import BuiltInNetwork
from checkers_agents.networks.quantized import QuantizedNetwork
from checkers_agents.runtime.hardware import Hardware, choose_hardware
from checkers_env import VARIANTS, BatchEnv, CheckersEnv, get_rules
from checkers_experiments.speed.plan import AMERICAN, ROUNDS, Plan, time_in_turns
from checkers_experiments.speed.scaling import peak_bytes
from checkers_experiments.speed.selfplay import SelfPlay, reference_config
from checkers_experiments.speed.workloads import (
    count_leaves,
    play_aec,
    settle,
    settled_games,
    step_batch,
)
from checkers_experiments.training import load_config


def test_works_take_turns_and_only_their_finished_warm_calls_are_timed(monkeypatch):
    clock, queued, order = [0.0], [], []
    monkeypatch.setattr("checkers_experiments.speed.plan.perf_counter", lambda: clock[0])

    def queueing(name, seconds):
        def work():
            queued.append(seconds if name in order else 1000)  # the first call compiles
            order.append(name)
            return {"steps": 10}

        return work

    def wait():
        clock[0] += sum(queued)
        queued.clear()

    rates = time_in_turns([queueing("a", 1), queueing("b", 4)], 2 * ROUNDS, wait)
    assert rates == [{"steps": [10] * ROUNDS}, {"steps": [2.5] * ROUNDS}]
    assert "".join(order) == "ab" + "aab" * ROUNDS


def test_perft_counts_the_published_leaves():
    assert count_leaves(AMERICAN)() == {"leaves": 845_931}


def test_aec_counts_hops_and_not_the_agents_leaving():
    env = CheckersEnv()
    steps = play_aec(env)()["steps"]
    board = env.board()
    assert board.outcome()
    assert steps == sum(len(move.path) - 1 for move in board.moves)


@pytest.mark.parametrize("games", [3, 5000, 20_000])
def test_batch_counts_its_steps(games, monkeypatch):
    work, real, stepped = step_batch(AMERICAN, games, "cpu", 1), BatchEnv.step, []
    monkeypatch.setattr(BatchEnv, "step", lambda env, a: stepped.append(len(a)) or real(env, a))
    assert work()["steps"] == sum(stepped) > 0


@pytest.mark.parametrize("variant", VARIANTS)
def test_settled_games_are_at_every_stage(variant):
    rules = get_rules(variant)
    env = BatchEnv(2000, rules, seed=0)
    settle(env)
    planes = env.observe().observation
    pieces = planes[..., :4].sum(axis=(1, 2, 3))
    assert pieces.min() < pieces.max() / 2
    assert planes[..., 1].any()  # a king
    games = settled_games(rules, 600)
    assert len(games) == 600
    assert not (games.mid_capture | games.finished).any()


@pytest.mark.parametrize(("on_gpu", "weights"), [(False, 140_000), (True, 2_200_000)])
def test_the_reference_networks_have_their_stated_size(on_gpu, weights):
    network = BuiltInNetwork(AMERICAN, reference_config(on_gpu).network)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(weights, rel=0.05)


def test_selfplay_and_its_inference_only_make_the_same_calls():
    player = SelfPlay(AMERICAN, reference_config(False, 32, 8), choose_hardware("cpu", 1))
    alone, rows = player.inference_only(), []
    player.network.stem.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    before = player.env.state_dict()["games"]
    weights = [p.clone() for p in player.network.parameters()]

    done = player()
    assert rows == [32] * 9
    assert done["simulations"] == 32 * 8
    assert 0.7 * sum(rows) < done["evaluations"] <= sum(rows)
    assert (player.env.state_dict()["games"] != before).any(axis=1).all()
    assert all(map(torch.equal, weights, player.network.parameters()))

    assert alone() == {"evaluations": 32 * 9}
    assert rows == [32] * 18


def test_the_inference_only_is_the_8_bit_copy_where_the_search_uses_that(monkeypatch):
    monkeypatch.setattr(Hardware, "prefers_int8", True)
    config = load_config("quick", {"learner.games": 8, "learner.search.simulations": 4})
    alone = SelfPlay(AMERICAN, config, choose_hardware("cpu", 1)).inference_only()
    rows = []
    monkeypatch.setattr(QuantizedNetwork, "_forward", lambda _, *given: rows.append(len(given[0])))
    assert alone() == {"evaluations": 8 * 5}
    assert rows == [8] * 5


@pytest.mark.parametrize("library", [np, torch])
def test_peak_memory_counts_what_is_kept_and_what_is_passing(library):
    def build():
        kept = library.ones(3_000_000, dtype=library.int8)
        return lambda: {"sum": int((kept + 1).max())}

    plan = Plan([AMERICAN], 0.01, "cpu", [1], [1], peers=False)
    assert peak_bytes(build, plan) == pytest.approx(6_000_000, rel=0.02)


def test_the_thin_wrapper_shows_what_openspiel_itself_does():
    pytest.importorskip("pyspiel")
    from checkers_experiments.speed.with_openspiel import ThinAec

    env, chance, paid = ThinAec(), np.random.default_rng(0), []
    env.reset()
    for agent in env.agent_iter():
        seen, reward, terminated, _, _ = env.last()
        assert terminated == env.game.is_terminal()
        if terminated:
            paid.append((agent, reward))
            env.step(None)
            continue
        assert agent == f"player_{env.game.current_player()}"
        assert seen["observation"].tolist() == env.game.observation_tensor()
        assert seen["action_mask"].tolist() == env.game.legal_actions_mask()
        env.step(chance.choice(env.game.legal_actions()))
    assert [reward for _, reward in sorted(paid)] == env.game.returns()
    assert play_aec(env)() == {"steps": len(env.game.history())}


def test_openspiel_counts_a_step_for_each_mask(monkeypatch):
    pytest.importorskip("pyspiel")
    from checkers_experiments.speed import with_openspiel

    masks = []
    monkeypatch.setattr(with_openspiel, "_mask", masks.append)
    assert with_openspiel.step_games()()["steps"] == len(masks) > 20


def test_openspiels_search_calls_the_network_once_an_evaluation():
    pytest.importorskip("pyspiel")
    from checkers_experiments.speed.with_openspiel import play_by_mcts

    network, lit = BuiltInNetwork(AMERICAN, reference_config(False).network), []
    network.stem.register_forward_pre_hook(lambda _, inputs: lit.append(inputs[0].view(-1).clone()))
    work = play_by_mcts(network, 4)
    assert work() == {"evaluations": 5}
    assert sorted(lit[0][:160].view(5, 32).sum(dim=1).tolist()) == [0, 0, 8, 12, 12]
    assert 5 + sum(work()["evaluations"] for _ in range(150)) == len(lit)  # into a second game


@pytest.mark.slow
def test_ludax_plays_uniform_legal_actions_and_starts_again():
    pytest.importorskip("ludax")
    import jax

    from checkers_experiments.speed import with_ludax

    masks = np.zeros((4, 512), bool)
    masks[:, [0, 7, 511]] = True
    keys = jax.random.split(jax.random.key(0), 3000)
    drawn = jax.vmap(lambda key: with_ludax._random_actions(masks, key))(keys)
    counts = Counter(np.asarray(drawn)[:, 0].tolist())
    assert counts == pytest.approx({0: 1000, 7: 1000, 511: 1000}, rel=0.1)

    play, lengths = with_ludax.RandomPlay(16, with_ludax.find_device("cpu")), []
    for _ in range(300):
        played = np.array(play.state.global_step_count)
        assert play() == {"steps": 16}
        lengths += played[np.asarray(play.rewards).any(axis=1)].tolist()
    assert len(lengths) > 16
    assert min(lengths) > 20  # an illegal action would end a game at once
    assert play.observation.shape == (16, 8, 8, 4)


@pytest.mark.slow
def test_mctx_searches_legal_actions_with_a_network_of_the_size_asked_for():
    pytest.importorskip("ludax")
    pytest.importorskip("mctx")
    from checkers_experiments.speed.with_mctx import SelfPlay

    play = SelfPlay(64, 128, 140_000, simulations=4, candidates=4)
    assert sum(layer.size for layer in play.layers) == pytest.approx(140_000, rel=0.06)
    for _ in range(12):
        legal = np.array(play.state.legal_action_mask)
        assert play() == {"evaluations": 5 * 64}
        assert np.asarray(play.policy * legal).sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert set(np.asarray(play.state.global_step_count).tolist()) == {12}
