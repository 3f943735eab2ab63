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
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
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


def make_policy(rules: Rules) -> DiscreteQLearningPolicy:
    # With dueling heads, all the actions share what is learned about a position.
    network = Net(
        state_shape=rules.observation_shape,
        action_shape=rules.num_actions,
        hidden_sizes=[128, 64],
        dueling_param=({}, {}),
    )
    actions = gymnasium.spaces.Discrete(rules.num_actions)
    return DiscreteQLearningPolicy(model=network, action_space=actions)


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
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=1e-3),
        n_step_return_horizon=5,
        target_update_freq=50,
    )
    replay = VectorReplayBuffer(50_000, GAMES)
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(dqn, envs, replay, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=4 * GAMES,
            update_step_num_gradient_steps_per_sample=1 / GAMES,
            batch_size=256,
            training_fn=lambda _, step: policy.set_eps_training(max(0.05, 1 - 4 * step / steps)),
        )
    )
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
