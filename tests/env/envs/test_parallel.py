"""The parallel API, and plain observations with the mask in `info`."""

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, parallel_api_test

import checkers_env
from checkers_env import ENV_IDS, IllegalMoveError


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", ["american", "turkish"])
def test_pettingzoo_accepts_it(variant):
    parallel_api_test(pettingzoo.make("parallel", ENV_IDS[variant]), num_cycles=400)


def test_pettingzoo_accepts_plain_observations():
    api_test(checkers_env.env(mask_in_info=True), num_cycles=200)


@pytest.mark.parametrize("max_steps", [None, 9])
def test_it_plays_the_same_game_as_the_aec_environment(max_steps):
    options = {"variant": "russian", "random_plies": 4, "max_steps": max_steps}
    aec, parallel = (
        checkers_env.env(**options),
        checkers_env.parallel_env(mask_in_info=True, **options),
    )
    aec.reset(seed=3)
    (seen, infos), rng = parallel.reset(seed=3), np.random.default_rng(0)
    while parallel.agents:
        for agent in parallel.agents:
            expected = aec.observe(agent)
            assert parallel.observation_space(agent).contains(seen[agent])
            assert (seen[agent] == expected["observation"]).all()
            expected["action_mask"][0] |= agent != aec.agent_selection
            assert (infos[agent]["action_mask"] == expected["action_mask"]).all()
            assert infos[agent]["is_turn"] == (agent == aec.agent_selection)
        action = rng.choice(np.flatnonzero(infos[aec.agent_selection]["action_mask"]))
        actions = dict.fromkeys(parallel.agents, -1) | {aec.agent_selection: action}
        seen, *results, infos = parallel.step(actions)
        aec.step(action)
        assert results == [aec.rewards, aec.terminations, aec.truncations]
    assert all((aec.truncations if max_steps else aec.terminations).values())
    assert not any(info["action_mask"].any() or info["is_turn"] for info in infos.values())


@pytest.mark.parametrize(
    "cap", [{"max_cycles": 5}, {"max_cycles": 5, "max_steps": 7}, {"max_cycles": 7, "max_steps": 5}]
)
def test_a_cycle_is_one_step(cap):
    env = checkers_env.parallel_env(**cap)
    (seen, _), steps = env.reset(seed=0), 0
    while env.agents:
        actions = {agent: seen[agent]["action_mask"].argmax() for agent in env.agents}
        seen, _, _, truncations, _ = env.step(actions)
        steps += 1
    assert steps == 5 and all(truncations.values())


@pytest.mark.parametrize("make", [checkers_env.env, checkers_env.parallel_env])
def test_the_render_mode_may_be_changed(make):
    env = make(render_mode="rgb_array")
    env.reset()
    env.render_mode = "ansi"
    assert isinstance(env.render(), str)
    env.render_mode = "text"
    with pytest.raises(ValueError, match="unknown render_mode"):
        env.render()


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL")
@pytest.mark.parametrize("mask_in_info", [False, True])
@pytest.mark.parametrize("api", ["aec", "parallel"])
def test_torchrl_plays_whole_games(api, mask_in_info):
    envs = pytest.importorskip("torchrl.envs")
    env = pettingzoo.make(api, ENV_IDS["american6"], mask_in_info=mask_in_info, max_steps=40)
    wrapped = envs.PettingZooWrapper(env, use_mask=api == "aec")
    assert wrapped.rollout(80, break_when_any_done=False)["next", "done"].sum() >= 2


def test_bad_steps_are_refused():
    env = checkers_env.parallel_env()
    with pytest.raises(RuntimeError, match="call reset"):
        env.step({"player_0": 0})
    env.reset()
    with pytest.raises(ValueError, match="an action for player_0"):
        env.step({"player_1": 0})
    with pytest.raises(IllegalMoveError):
        env.step({"player_0": 0})


@pytest.mark.parametrize("api", ["aec", "parallel"])
def test_supersuits_wrappers_work(api):
    supersuit = pytest.importorskip("supersuit")
    env = pettingzoo.make(api, ENV_IDS["american"], mask_in_info=True)
    env = supersuit.frame_stack_v1(supersuit.flatten_v0(supersuit.dtype_v0(env, np.float32)), 2)
    if api == "parallel":
        seen, infos = env.reset(seed=0)
        while env.agents:
            actions = {agent: infos[agent]["action_mask"].argmax() for agent in env.agents}
            seen, *_, infos = env.step(actions)
        assert seen["player_0"].shape == (1024,)
        return
    env.reset(seed=0)
    for _ in env.agent_iter():
        seen, _, terminated, _, info = env.last()
        env.step(None if terminated else info["action_mask"].argmax())
    assert (seen.shape, seen.dtype) == ((1024,), np.float32)
