"""The environments give the same games in other processes and threads as in this one."""

import hashlib
import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import pytest

import checkers_env
from checkers_agents import load_agent

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

# With the module's name in front, a new process imports it, and so registers the id.
ENV_ID = "checkers_env:checkers_env/American6-v0"
SLOW = partial(pytest.param, marks=pytest.mark.slow)
STEPS = 60  # several games
PATIENCE = 300


def digest(*things):
    return hashlib.sha256(repr(things).encode()).hexdigest()


def opponents(folder):
    (folder / "last.py").write_text(
        "class Last:\n    def choose(self, board): return board.legal_moves()[-1]\n"
        "def make_agent(): return Last()"
    )
    names = "alphabeta:depth=2,threads=2", "mcts:sims=8", folder / "last.py"
    return [None, *map(load_agent, names)]


def play_aec(env):
    trace = []
    for _ in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        trace.append((seen["observation"].tobytes(), reward))
        env.step(None if terminated or truncated else seen["action_mask"].argmax())
    return digest(trace)


def play_batch(batch):
    steps = (batch.step(batch.sample_actions()) for _ in range(10))
    return digest([hashlib.sha256(step.observation).digest() for step in steps])


def play_vector(envs):
    with closing(envs):
        (seen, _), trace, ends = envs.reset(seed=5), [], 0
        for _ in range(STEPS):
            assert (np.array(envs.call("action_masks")) == seen["action_mask"]).all()
            seen, rewards, terminated, _, _ = envs.step(seen["action_mask"].argmax(1))
            trace.append((seen["observation"].tobytes(), rewards.tolist()))
            ends += terminated.sum()
    assert ends >= 4
    return digest(trace)


def play_sb3(envs):
    with closing(envs):
        envs.seed(5)
        seen, trace, ends = envs.reset(), [], 0
        for _ in range(STEPS):
            masks = np.array(envs.env_method("action_masks"))
            seen, rewards, dones, _ = envs.step(masks.argmax(1))
            trace.append((seen["observation"].tobytes(), rewards.tolist()))
            ends += dones.sum()
    assert ends >= 4
    return digest(trace)


def games_under_way():
    """Each with the function that plays on."""
    aec = checkers_env.env(variant="american6", random_plies=3)
    aec.reset(seed=1)
    batch = checkers_env.BatchEnv(5000, "american6", seed=1, threads=2, random_plies=(0, 9))
    batch.reset()
    return [partial(play_aec, aec), partial(play_batch, batch)]


@pytest.mark.parametrize("method", ["fork", "spawn", SLOW("forkserver")])
def test_a_game_under_way_goes_on_in_another_process(method):
    expected = [play() for play in games_under_way()]  # this process's threads are now running
    with multiprocessing.get_context(method).Pool(1) as pool:
        played = [pool.apply_async(play).get(PATIENCE) for play in games_under_way()]
    assert played == expected


@pytest.mark.parametrize("method", ["fork", SLOW("spawn"), SLOW("forkserver")])
def test_gymnasiums_subprocess_vector(method, tmp_path):
    make = partial(gymnasium.make_vec, ENV_ID, 2, opponent=opponents(tmp_path))
    expected = play_vector(make("sync"))
    assert play_vector(make("async", vector_kwargs={"context": method})) == expected


@pytest.mark.parametrize("method", ["fork", SLOW("spawn"), SLOW("forkserver")])
def test_sb3s_subprocess_vector(method, tmp_path):
    vectors = pytest.importorskip("stable_baselines3.common.vec_env", reason="needs SB3")
    pool = pickle.dumps(opponents(tmp_path))

    def makers():  # each with opponents of its own, as it has in a process of its own
        return [partial(gymnasium.make, ENV_ID, opponent=pickle.loads(pool)) for _ in range(2)]

    expected = play_sb3(vectors.DummyVecEnv(makers()))
    assert play_sb3(vectors.SubprocVecEnv(makers(), method)) == expected


def test_each_thread_may_have_environments_of_its_own(tmp_path):
    def play_all(pool):
        envs = gymnasium.make_vec(ENV_ID, 2, "sync", opponent=pool)
        return [play_vector(envs), *(play() for play in games_under_way())]

    expected, interval = play_all(opponents(tmp_path)), sys.getswitchinterval()
    pools = [opponents(tmp_path) for _ in range(3)]
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as threads:
            assert list(threads.map(play_all, pools)) == [expected] * 3
    finally:
        sys.setswitchinterval(interval)
