import multiprocessing

import numpy as np
import pytest
import torch

from checkers_agents import ModelAgent
from checkers_agents.networks.model import entropy, masked_log_softmax
from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.hardware import choose_hardware, torch_threads
from checkers_env import VARIANTS, BatchEnv, Board, Games, choose_moves


def read(env):
    return Positions.of_games(env.rules, choose_hardware(), env.records)


def small_agent(variant="american", **options):
    config = NetworkConfig(width=8, blocks=1, exposure=True)
    return ModelAgent(BuiltInNetwork(VARIANTS[variant], config), **options)


def test_a_huge_logit_on_an_illegal_action_changes_nothing():
    env = BatchEnv(1)
    env.reset()
    legal = read(env).action_mask()
    logits = torch.zeros(legal.shape)
    logits[0, (~legal[0]).nonzero()[0]] = 1000
    log_policy = masked_log_softmax(logits, legal)
    assert log_policy.exp()[legal].tolist() == pytest.approx([1 / 7] * 7)
    assert log_policy.exp()[~legal].sum() == 0
    assert entropy(log_policy).item() == pytest.approx(np.log(7))


@pytest.mark.parametrize("variant", VARIANTS)
def test_features_show_what_the_observation_does(variant):
    env = BatchEnv(200, variant, seed=0, random_plies=(0, 80))
    step = env.reset()
    geometry = env.rules.geometry.canonical
    rows, columns = np.array([geometry.cell(square) for square in geometry.squares]).T
    columns = env.rules.size - 1 - columns if env.rules.mirrored else columns
    for _ in range(10):
        planes = step.observation[:, rows, columns].transpose(0, 2, 1)
        expected = np.concatenate([planes[:, :4], planes[:, 4:5] - planes[:, 5:6]], axis=1)
        features = read(env).features(exposure=False, exchanges=False).numpy()
        assert (features[:, :-2] == expected.reshape(200, -1)).all()
        assert (features[:, -2] == step.observation[:, 0, 0, 6]).all()
        step = env.step(env.sample_actions())


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_legal_action_has_a_slot_of_its_own(variant):
    env = BatchEnv(200, variant, seed=0, random_plies=(0, 120))
    step = env.reset()
    for _ in range(20):
        positions, actions = read(env), torch.from_numpy(env.sample_actions())
        in_slots, legal = positions.slots()
        assert (positions.by_action(legal.int()).numpy() == step.action_mask).all()
        assert (positions.action_mask().numpy() == step.action_mask).all()
        assert (positions.observation().numpy() == step.observation).all()
        assert torch.equal(in_slots.gather(1, positions.slots_of(actions)[:, None])[:, 0], actions)
        assert (positions.slots_of(positions.action_mask().int().argmin(dim=1)) == -1).all()
        step = env.step(actions.numpy())


def test_exposure_marks_the_hops_that_let_the_other_side_capture():
    env = BatchEnv(1, starts="W:W22,31:B14")  # 22-17 and 22-18 are captured; 31's moves are not
    env.reset()
    marked = read(env).features(exposure=True, exchanges=False)[0, -128:].nonzero().flatten()
    assert read(env).action_mask().sum() == 4
    assert sorted(marked % 32 + 1) == [17, 18]


@pytest.mark.parametrize("variant", ["american", "international", "russian", "turkish"])
def test_exchange_marks_count_the_pieces_that_the_captures_after_a_hop_take(variant):
    env = BatchEnv(150, variant, seed=0, random_plies=(10, 50))
    env.reset()
    positions = read(env)
    actions, legal = (table.numpy() for table in positions.slots())
    rows, slots = legal.nonzero()
    games = env.games().select(rows)

    def pieces(side):
        own = games.to_play == side
        boards = np.where(own, games.records["own"], games.records["foe"])
        return np.bitwise_count(boards.view(np.uint64)).astype(int)

    mover = games.to_play
    own, foe = pieces(mover), pieces(1 - mover)
    games.step(actions[rows, slots])
    going, no_choice = np.ones(len(games), bool), np.ones(len(games), bool)
    while going.any():
        masks = games.observe()[1]
        going &= ~games.finished
        part = games.select(going)
        before = np.bitwise_count((part.records["own"] | part.records["foe"]).view(np.uint64))
        part.step(masks[going].argmax(axis=1))
        after = np.bitwise_count((part.records["own"] | part.records["foe"]).view(np.uint64))
        going[going] = after < before
        games.records[going] = part.records[after < before]
        no_choice &= ~going | (masks.sum(axis=1) == 1)
    lost, taken = own - pieces(mover), foe - pieces(1 - mover)
    expected = 0.25 * (lost > 0) + 0.75 * (lost - taken).clip(-2, 2)

    features = positions.features(exposure=True, exchanges=True).numpy()
    best, marks = features[:, -legal.shape[1] - 1], features[:, -legal.shape[1] :]
    assert np.array_equal(marks[rows, slots][no_choice], expected[no_choice])
    assert {-0.75, 0, 0.25, 1, 1.75} <= set(expected[no_choice])
    assert not marks[~legal].any()
    assert np.array_equal(best, -2 * marks.min(axis=1))


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("sims", [0, 4])
def test_the_agent_plays_whole_legal_turns(variant, sims):
    env = BatchEnv(16, variant, seed=0, random_plies=(0, 60))
    env.reset()
    boards = [env.games().board(index) for index in range(16)]
    moves = choose_moves(small_agent(variant, sims=sims), boards)
    assert all(move in board.legal_moves() for move, board in zip(moves, boards, strict=True))


@pytest.mark.parametrize("rule", ["gumbel", "puct"])
def test_the_raw_policy_plays_its_favourite(rule):
    agent = small_agent(sims=0, rule=rule)
    env = BatchEnv(1)
    env.reset()
    played = set()
    for slot in read(env).slots()[1][0].nonzero().flatten():
        agent.evaluator.policy.bias.data.zero_()[slot] = 0.01
        played.add(agent.choose(Board()))
    assert played == set(Board().legal_moves())


def test_values_look_past_forced_hops():
    boards = [Board.from_fen(fen) for fen in ("W:W18:B6,14", "B:W21,25:B13")]
    agent = small_agent()
    agent.evaluator.value.bias.data.fill_(0.5)
    values = agent.values(Games.from_boards([*boards, Board()]))
    assert values.tolist() == pytest.approx([1, -1, np.tanh(0.5)])


def summed_on_torchs_threads():
    return torch.ones(2**17).sum().item()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_torch_works_in_a_child_that_was_forked_after_its_threads_started():
    with torch_threads(2):
        expected = summed_on_torchs_threads()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(summed_on_torchs_threads).get(60) == expected
        assert torch.get_num_threads() == 2


@pytest.mark.parametrize("variant", ["german", "american:ply_limit=50"])
def test_other_rules_are_refused(variant):
    with pytest.raises(ValueError, match=f"trained for american, and cannot play {variant}"):
        small_agent().choose(Board(variant))


@pytest.mark.parametrize(
    "options", [{"sims": -1}, {"sims": 10**9}, {"sims": 1.5}, {"rule": "x"}, {"temperature": -1}]
)
def test_absurd_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        small_agent(**options)


def test_the_device_gpu_is_pointed_to_cuda():
    with pytest.raises(ValueError, match="did you mean 'cuda'"):
        choose_hardware("gpu")


def test_auto_says_why_it_takes_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_hardware("auto").network_device.type == "cpu"
    assert "Using the CPU: torch" in caplog.text


@pytest.mark.parametrize("device", ["cuda:99", "abacus", "meta"])
def test_a_device_that_cannot_work_is_refused(device):
    with pytest.raises(ValueError, match="torch"):
        choose_hardware(device)
