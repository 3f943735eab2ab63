"""Train sb3-contrib's MaskablePPO against random play. This is also its agent file.

python examples/sb3_maskable_ppo.py --weights sb3.safetensors
checkers match examples/sb3_maskable_ppo.py:weights=sb3.safetensors random
"""

from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import torch
import tyro
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.env_util import make_vec_env

from checkers_agents.networks.tensor_files import read_tensors, write_tensors
from checkers_env import ENV_IDS, BatchAgent, Games, Rules, get_rules

FORMAT = "sb3-maskable-ppo", 1
NETWORK = {"net_arch": [128, 64], "activation_fn": torch.nn.ReLU}


def make_env(rules: Rules) -> gymnasium.Env:
    # The id brings the rule set, and `variant` any options that it has. Add `opponent=` here.
    env = gymnasium.make(ENV_IDS[rules.name], variant=rules, random_plies=(0, 6), illegal="raise")
    # The network needs only the planes: MaskablePPO gets the mask from `action_masks()`.
    planes = env.observation_space["observation"]
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen["observation"], planes)


def train(
    weights: Path = Path("sb3.safetensors"),
    steps: int = 100_000,
    variant: str = "american",
    seed: int = 0,
) -> None:
    """Train MaskablePPO against random play.

    Args:
        weights: The file to write.
        steps: Actions to learn from, rounded up to whole rollouts.
        variant: The rule set.
        seed: Seeds the network and the games.
    """
    weights.parent.mkdir(parents=True, exist_ok=True)
    rules = get_rules(variant)
    model = MaskablePPO(
        "MlpPolicy",
        make_vec_env(partial(make_env, rules), n_envs=64),  # SB3 has its own kind of vector
        n_steps=32,
        batch_size=512,
        n_epochs=3,
        learning_rate=lambda remaining: 2e-3 * max(remaining, 0.1),
        gae_lambda=0.9,
        ent_coef=0.01,
        policy_kwargs=NETWORK,
        seed=seed,
        device="cpu",
        verbose=1,
    )
    model.learn(steps, log_interval=10)
    # `model.save` would pickle, and loading a pickle can run code.
    write_tensors(weights, *FORMAT, model.policy.state_dict(), {"variant": variant})


class MaskablePpoAgent(BatchAgent):
    def __init__(self, weights: Path) -> None:
        tensors, facts = read_tensors(weights, *FORMAT)
        self.rules = get_rules(facts["variant"])  # a match takes its rules from here
        env = make_env(self.rules)
        self.policy = MaskableActorCriticPolicy(
            env.observation_space, env.action_space, lr_schedule=lambda _: 0.0, **NETWORK
        )
        self.policy.load_state_dict(tensors)

    def choose_actions(self, games: Games) -> np.ndarray:
        observations, masks = games.observe()
        return self.policy.predict(observations, action_masks=masks, deterministic=True)[0]


def make_agent(weights: str) -> MaskablePpoAgent:
    return MaskablePpoAgent(Path(weights))


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains little from more
    tyro.cli(train)
