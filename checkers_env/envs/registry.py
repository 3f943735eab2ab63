"""One id for each rule set, the same in PettingZoo's registry and in Gymnasium's."""

import gymnasium
import pettingzoo

from checkers_env.variants import VARIANTS

ENCODING_VERSION = 0  # of the observations and actions in engine/encoding.py
ENV_IDS = {name: f"checkers_env/{name.title()}-v{ENCODING_VERSION}" for name in VARIANTS}

_PETTINGZOO = {
    "aec": "checkers_env.envs.aec:CheckersEnv",
    "parallel": "checkers_env.envs.parallel:ParallelCheckersEnv",
}


def register_environments() -> None:
    for variant, env_id in ENV_IDS.items():
        for api, made_by in _PETTINGZOO.items():
            pettingzoo.register(api, env_id, made_by, kwargs={"variant": variant})
        gymnasium.register(
            env_id,
            "checkers_env.envs.versus:VersusEnv",
            vector_entry_point="checkers_env.envs.versus_vector:VersusVectorEnv",
            kwargs={"variant": variant},
        )
