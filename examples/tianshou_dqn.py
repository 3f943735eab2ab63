"""Train Tianshou's Double DQN against random play. This is also its agent file.

python examples/tianshou_dqn.py --weights tianshou.safetensors
checkers match examples/tianshou_dqn.py:weights=tianshou.safetensors random
"""

from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import torch
import tyro
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.policy import DQNPolicy
from tianshou.trainer import OffpolicyTrainer
from tianshou.utils.net.common import Net

from checkers_agents.networks.tensor_files import read_tensors, write_tensors
from checkers_env import ENV_IDS, BatchAgent, Games, Rules, get_rules

FORMAT = "tianshou-dqn", 1
GAMES = 64


def make_env(rules: Rules) -> gymnasium.Env:
    # The id brings the rule set, and `variant` any options that it has. Add `opponent=` here.
    env = gymnasium.make(ENV_IDS[rules.name], variant=rules, random_plies=(0, 6), illegal="raise")
    # Under these two names, Tianshou masks its choices, its exploration and its targets.
    spaces = env.observation_space
    return gymnasium.wrappers.TransformObservation(
        env,
        lambda seen: {"obs": seen["observation"], "mask": seen["action_mask"]},
        gymnasium.spaces.Dict(obs=spaces["observation"], mask=spaces["action_mask"]),
    )


def make_policy(rules: Rules) -> DQNPolicy:
    # With dueling heads, all the actions share what is learned about a position.
    network = Net(rules.observation_shape, rules.num_actions, [128, 64], dueling_param=({}, {}))
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3)
    return DQNPolicy(network, optimizer, estimation_step=5, target_update_freq=50)


def train(
    weights: Path = Path("tianshou.safetensors"),
    steps: int = 100_000,
    variant: str = "american",
    seed: int = 0,
) -> None:
    """Train Tianshou's Double DQN against random play.

    Args:
        weights: The file to write.
        steps: Actions to learn from, rounded up to whole rollouts.
        variant: The rule set.
        seed: Seeds the network, the exploration and the games.
    """
    weights.parent.mkdir(parents=True, exist_ok=True)
    rules = get_rules(variant)
    envs = DummyVectorEnv([partial(make_env, rules)] * GAMES)  # Tianshou has its own kind of vector
    envs.seed(seed * GAMES)  # each game takes the next number
    np.random.seed(seed)
    torch.manual_seed(seed)
    policy = make_policy(rules)
    trainer = OffpolicyTrainer(
        policy,
        Collector(policy, envs, VectorReplayBuffer(50_000, GAMES), exploration_noise=True),
        test_collector=None,
        episode_per_test=0,
        max_epoch=1,
        step_per_epoch=steps,
        step_per_collect=4 * GAMES,
        update_per_step=1 / GAMES,
        batch_size=256,
        train_fn=lambda _, step: policy.set_eps(max(0.05, 1 - 4 * step / steps)),
    )
    if steps > 0:  # the trainer fails on an empty epoch
        trainer.run()
    write_tensors(weights, *FORMAT, policy.model.state_dict(), {"variant": variant})


class TianshouAgent(BatchAgent):
    def __init__(self, weights: Path) -> None:
        tensors, facts = read_tensors(weights, *FORMAT)
        self.rules = get_rules(facts["variant"])  # a match takes its rules from here
        self.policy = make_policy(self.rules)
        self.policy.model.load_state_dict(tensors)

    def choose_actions(self, games: Games) -> np.ndarray:
        observations, masks = games.observe()
        with torch.no_grad():
            return self.policy(Batch(obs=Batch(obs=observations, mask=masks), info={})).act


def make_agent(weights: str) -> TianshouAgent:
    return TianshouAgent(Path(weights))


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains little from more
    tyro.cli(train)
