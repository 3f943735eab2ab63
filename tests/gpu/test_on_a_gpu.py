"""The CUDA path for real. Every test here needs a GPU."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from torch import distributed

from checkers_agents import TreeSearch, load_agent, load_network
from checkers_agents.runtime.hardware import Hardware
from checkers_env import VARIANTS, BatchEnv, Board, IllegalMoveError
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import AWKWARD, rows, stop_after, tiny, weights

pytestmark = pytest.mark.skipif(
    not (find_spec("numba_cuda") and torch.cuda.is_available()), reason="there is no GPU"
)

FIELDS = "observation action_mask to_play reward terminated truncated final_observation"


def check_same_games(variant, games=1000, steps=300):
    options = {"random_plies": (0, 8), "max_steps": 120}
    cpu, gpu = (BatchEnv(games, variant, 0, device, **options) for device in ("cpu", "cuda"))
    cpu.reset(), gpu.reset()
    for _ in range(steps):
        expected, step = cpu.step(cpu.sample_actions()), gpu.step(gpu.sample_actions())
        for name in FIELDS.split():
            np.testing.assert_array_equal(getattr(step, name).cpu(), getattr(expected, name))
    np.testing.assert_equal(gpu.state_dict(), cpu.state_dict())


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_gpu_plays_the_same_games_as_the_cpu(variant):
    check_same_games(variant)


def test_games_run_on_any_thread_and_stream():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(check_same_games, "american", 70, 20).result()
    with torch.cuda.stream(torch.cuda.Stream()):
        check_same_games("american", 70, 20)


def test_an_illegal_action_changes_no_game():
    env = BatchEnv(500, seed=0, device="cuda", random_plies=(0, 8))
    env.reset()
    actions = env.sample_actions()
    actions[321], before = -1, env.state_dict()
    with pytest.raises(IllegalMoveError, match="action -1 is illegal in game 321"):
        env.step(actions)
    np.testing.assert_equal(env.state_dict(), before)


def test_a_second_process_compiles_nothing():
    command = [
        sys.executable,
        "-c",
        "import checkers_env as c; c.BatchEnv(8, device='cuda').reset()",
    ]
    for _ in range(2):
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""


@pytest.mark.parametrize("rule", ["gumbel", "puct"])
def test_a_search_on_a_gpu_finds_what_the_cpu_does(rule, monkeypatch):
    monkeypatch.setattr(Hardware, "uses_bf16", False)
    env = BatchEnv(500, seed=0, random_plies=(4, 40))
    env.reset()
    network = load_network("pretrained")[0]
    expected, found = (
        TreeSearch(network.to(device), 32, rule, device=device).run(env.games())
        for device in ("cpu", "cuda")
    )
    same = (found.visits == expected.visits).all(axis=1)
    assert same.mean() > 0.97  # rounding breaks a few ties the other way
    np.testing.assert_allclose(found.q[same], expected.q[same], atol=1e-3)


@pytest.mark.parametrize("preset", ["quick", "ppo", "dqn"])
def test_graphs_learn_what_eager_calls_do(preset, tmp_path, monkeypatch):
    config = tiny(preset, device="cuda", steps=4096)
    train(config, tmp_path / "graphed")
    monkeypatch.setattr(Hardware, "graphed", lambda _, work, _random=None: work)
    train(config, tmp_path / "eager")
    assert weights(tmp_path / "graphed") == weights(tmp_path / "eager")


@pytest.mark.parametrize("preset", ["quick", "ppo", "dqn", "klent"])
def test_a_run_moves_between_devices(preset, tmp_path):
    train(tiny(preset, device="cuda", steps=4096), tmp_path, stop_after(5))
    resume(tmp_path, {"device": "cpu"}, stop_after(8))
    assert resume(tmp_path, {"device": "cuda"}).finished
    for device in ("cpu", "cuda"):
        assert load_agent(f"{tmp_path}:device={device}").choose(Board()) in Board().legal_moves()


@pytest.mark.parametrize(
    "changes",
    [
        {"network__name": AWKWARD},
        {"network__body": "conv"},
        {"opponents__agents": ["greedy"]},
        {"monitor__checks": 1, "monitor__pairs": 2},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_other_parts_train_on_a_gpu(changes, tmp_path):
    assert train(tiny(device="cuda", **changes), tmp_path).finished
    assert np.isfinite(rows(tmp_path)[-1]["losses/policy_loss"])


def test_gradients_pass_through_nccl_unchanged(tmp_path, monkeypatch):
    """NCCL wants a GPU for each rank, so there is only one."""
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    train(tiny(device="cuda"), tmp_path / "alone")
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        train(tiny(device="cuda"), tmp_path / "in a group")
    finally:
        distributed.destroy_process_group()
    assert weights(tmp_path / "in a group") == weights(tmp_path / "alone")
