"""Games at every stage, since openings alone cost more or less than whole games do."""

from functools import cache

import numpy as np

from checkers_env import BatchEnv, Games, Rules

_GAMES = 512
_STEPS = 600  # several games' length, so that the batch has fallen out of step


@cache
def _settled(rules: Rules) -> BatchEnv:
    env = BatchEnv(_GAMES, rules, seed=0, threads=1)
    env.reset()
    for _ in range(_STEPS):
        env.step(env.sample_actions())
    return env


def settled_games(rules: Rules, count: int) -> Games:
    """Games between turns, as long random play leaves them."""
    games = _settled(rules).games()
    return games.select(np.resize(np.flatnonzero(~games.mid_capture), count))


def settle(env: BatchEnv) -> None:
    """Put such games in `env`. Copies of one game soon part, since each has its own stream."""
    state = _settled(env.rules).state_dict()
    state["games"] = state["games"][np.arange(len(env)) % _GAMES]
    env.load_state_dict(state | {"streams": env.device.download(env.rngs).copy()})
