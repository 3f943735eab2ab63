"""Train TorchRL's PPO against random play. This is also its agent file.

python examples/torchrl_ppo.py --weights torchrl.safetensors
checkers match examples/torchrl_ppo.py:weights=torchrl.safetensors random
"""

from pathlib import Path

import gymnasium
import numpy as np
import torch
import tyro
from tensordict import TensorDict
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.collectors import Collector
from torchrl.envs import ExplorationType, GymWrapper, set_exploration_type
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from checkers_agents.networks.tensor_files import read_tensors, write_tensors
from checkers_env import ENV_IDS, BatchAgent, Games, Rules, get_rules

FORMAT = "torchrl-ppo", 1
GAMES, BATCH, MINIBATCH, EPOCHS = 128, 2048, 512, 3


class PlanesMlp(MLP):
    def __init__(self, rules: Rules, outputs: int) -> None:
        inputs = int(np.prod(rules.observation_shape))
        super().__init__(inputs, outputs, num_cells=[128, 64], activation_class=torch.nn.ReLU)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return super().forward(planes.flatten(-3).float())


def make_actor(rules: Rules) -> ProbabilisticActor:
    network = TensorDictSequential(
        TensorDictModule(PlanesMlp(rules, rules.num_actions), ["observation"], ["logits"]),
        TensorDictModule(torch.Tensor.bool, ["action_mask"], ["mask"]),  # it arrives as int8
    )
    return ProbabilisticActor(
        network, ["logits", "mask"], distribution_class=MaskedCategorical, return_log_prob=True
    )


def make_env(rules: Rules) -> GymWrapper:
    # TorchRL takes the native vector environment, and restarts finished games itself.
    games = gymnasium.make_vec(
        ENV_IDS[rules.name],
        GAMES,
        variant=rules,  # with any options that it has. Add `opponent=` here.
        random_plies=(0, 6),
        illegal="raise",
        autoreset_mode="Disabled",
        threads=1,
    )
    return GymWrapper(games, categorical_action_encoding=True)


def train(
    weights: Path = Path("torchrl.safetensors"),
    steps: int = 100_000,
    variant: str = "american",
    seed: int = 0,
) -> None:
    """Train TorchRL's PPO against random play.

    Args:
        weights: The file to write.
        steps: Actions to learn from, rounded up to whole rollouts.
        variant: The rule set.
        seed: Seeds the networks and the games.
    """
    weights.parent.mkdir(parents=True, exist_ok=True)
    rules = get_rules(variant)
    env = make_env(rules)
    env.set_seed(seed)
    torch.manual_seed(seed)
    actor = make_actor(rules)
    critic = TensorDictModule(PlanesMlp(rules, 1), ["observation"], ["state_value"])
    add_advantages = GAE(gamma=0.99, lmbda=0.9, value_network=critic, average_gae=True)
    ppo_loss = ClipPPOLoss(actor, critic, entropy_coeff=0.01)
    optimizer = torch.optim.Adam(ppo_loss.parameters(), lr=2e-3)

    collector = Collector(env, actor, frames_per_batch=BATCH, auto_register_policy_transforms=False)
    rewards = []  # of the games that have ended since the last report
    for before, rollout in zip(range(0, steps, BATCH), collector, strict=False):
        with torch.no_grad():
            samples = add_advantages(rollout).reshape(-1)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(samples)).split(MINIBATCH):
                losses = ppo_loss(samples[rows])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        rewards += samples["next", "reward"][samples["next", "done"]].tolist()
        if len(rewards) >= 500:
            print(f"{before + BATCH:,} steps, mean reward {np.mean(rewards):+.2f}")
            rewards.clear()
    collector.shutdown()
    write_tensors(weights, *FORMAT, actor.state_dict(), {"variant": variant})


class TorchRlAgent(BatchAgent):
    def __init__(self, weights: Path) -> None:
        tensors, facts = read_tensors(weights, *FORMAT)
        self.rules = get_rules(facts["variant"])  # a match takes its rules from here
        self.actor = make_actor(self.rules)
        self.actor.load_state_dict(tensors)

    def choose_actions(self, games: Games) -> np.ndarray:
        observations, masks = games.observe()
        seen = TensorDict(observation=observations, action_mask=masks, batch_size=len(games))
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            return self.actor(seen)["action"].numpy()


def make_agent(weights: str) -> TorchRlAgent:
    return TorchRlAgent(Path(weights))


if __name__ == "__main__":
    torch.set_num_threads(1)  # a network this small gains little from more
    tyro.cli(train)
