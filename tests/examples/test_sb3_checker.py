"""Gymnasium's own checker is run with the environments' tests."""

import gymnasium
import pytest

from checkers_env import ENV_IDS

sb3_checker = pytest.importorskip(
    "stable_baselines3.common.env_checker", reason="needs SB3, from the `examples` extra"
)


# The checker plays unmasked actions, and takes any three-dimensional observation for an image.
@pytest.mark.filterwarnings(
    "error",
    "ignore:An illegal action forfeited",
    "ignore:It seems that your observation .*is an image",
    "ignore:The minimal resolution for an image",
)
@pytest.mark.parametrize("env_id", ENV_IDS.values())
def test_sb3_accepts_each_id(env_id):
    sb3_checker.check_env(gymnasium.make(env_id, render_mode="rgb_array"), skip_render_check=False)
