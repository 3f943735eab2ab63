"""Small fixed trees, and what DeepMind's mctx makes of them.

With mctx installed, `python -m tests.agents.search.with_mctx` writes mctx.json again.
"""

import json
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from checkers_env import Board, Games

RECORD = Path(__file__).with_name("mctx.json")
POSITIONS = [
    Board().fen(),
    "W:W27,28,31,32:B11,19,20",  # a shot, with forced hops and a double jump
    "B:W14,16,23:B9,11",  # a choice of captures
    "B:W18:BK6,K10,K11",  # games that end within the tree
    "B:WK32,K30:BK1,K3",  # kings, whose positions return
]
CASES = [
    *(("gumbel", simulations, 4) for simulations in (3, 11, 15, 31, 63)),
    ("gumbel", 32, 16),
    ("puct", 16, 0),
    ("puct", 64, 0),
]
_WEIGHTS = np.random.default_rng(0).normal(size=(512, 129))


def positions():
    return Games.from_boards(map(Board.from_fen, POSITIONS))


def evaluate(observations, _masks=None):
    """Arbitrary numbers, which are the same whenever a position is."""
    mixed = np.sin(observations.reshape(len(observations), -1) @ _WEIGHTS).astype(np.float32)
    return mixed[:, 1:], mixed[:, 0] / 2


def opinion(games):
    observations, masks = games.observe()
    logits, values = evaluate(observations)
    masks[games.finished, 0] = 1  # an end leads back to itself, for nothing
    return np.where(masks, logits, np.float32(-1e30)), values * ~games.finished, masks


def perfect_model():
    """The rules as a recurrent_fn. An embedding is a state's number, and the roots come first."""
    states = [positions().select([row]) for row in range(len(POSITIONS))]

    def step(numbers, actions):
        games = Games.concatenate([states[number] for number in np.asarray(numbers)])
        movers, were_over = games.to_play, games.finished
        games.step(np.asarray(actions))
        rewards = games.rewards[np.arange(len(games)), movers] * ~were_over
        discounts = np.where(games.to_play == movers, 1, -1) * ~games.finished
        numbers = np.arange(len(states), len(states) + len(games), dtype=np.int32)
        states.extend(games.select([row]) for row in range(len(games)))
        return rewards, discounts.astype(np.float32), *opinion(games)[:2], numbers

    return step


def search_by_mctx(rule, simulations, candidates):
    import jax
    import mctx
    from jax.experimental import io_callback

    logits, values, masks = opinion(positions())
    step, numbers = perfect_model(), np.arange(len(POSITIONS), dtype=np.int32)

    def recurrent(_parameters, _key, actions, embedding):
        shapes = values, values, logits, values, numbers
        reward, discount, prior, value, after = io_callback(step, shapes, embedding, actions)
        found = {"reward": reward, "discount": discount, "prior_logits": prior, "value": value}
        return mctx.RecurrentFnOutput(**found), after

    policy = partial(mctx.muzero_policy, dirichlet_fraction=0.0)
    if rule == "gumbel":
        policy = partial(
            mctx.gumbel_muzero_policy, max_num_considered_actions=candidates, gumbel_scale=0
        )
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=numbers)
    found = policy((), jax.random.key(0), root, recurrent, simulations, invalid_actions=1 - masks)
    summary, legal = found.search_tree.summary(), masks.astype(bool)
    tables = {"visits": summary.visit_counts, "policy": found.action_weights, "q": summary.qvalues}
    return {name: np.asarray(t, float)[legal].round(5).tolist() for name, t in tables.items()}


if __name__ == "__main__":
    lines = [f'"{case}": {json.dumps(search_by_mctx(*case))}' for case in CASES]
    RECORD.write_text("{\n" + ",\n".join([f'"mctx": "{version("mctx")}"', *lines]) + "\n}\n")
