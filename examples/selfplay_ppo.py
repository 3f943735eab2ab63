"""Self-play PPO on BatchEnv in one script, in the manner of CleanRL. It uses none of our learners.

python examples/selfplay_ppo.py --steps 2000000
"""

import math

import torch
import tyro
from torch import Tensor, nn
from torch.distributions import Categorical

from checkers_agents import ModelAgent
from checkers_env import BatchEnv, Rules
from checkers_experiments.evaluation import play_match

GAMES, ROLLOUT, MINIBATCHES = 256, 16, 4
GAMMA, GAE_LAMBDA, CLIP, ENTROPY_WEIGHT, RATE = 0.998, 0.8, 0.2, 0.02, 2e-3


class ActorCritic(nn.Module):
    def __init__(self, rules: Rules, width: int = 128) -> None:
        super().__init__()
        inputs = math.prod(rules.observation_shape)
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.actor, self.critic = nn.Linear(width, rules.num_actions), nn.Linear(width, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(observations.float())
        return self.actor(hidden), self.critic(hidden).tanh().squeeze(1)


def policy_of(logits: Tensor, masks: Tensor) -> Categorical:
    return Categorical(logits=logits.masked_fill(masks == 0, -1e9), validate_args=False)


def main(steps: int = 2_000_000, variant: str = "american", seed: int = 0) -> float:
    """Train for this many hops, and return the raw policy's score against a random mover."""
    torch.manual_seed(seed)
    env = BatchEnv(GAMES, variant, seed, random_plies=(2, 10))
    network = ActorCritic(env.rules)
    optimizer = torch.optim.Adam(network.parameters(), RATE)
    step, games, iterations = env.reset(), range(GAMES), math.ceil(steps / (GAMES * ROLLOUT))

    for iteration in range(iterations):
        optimizer.param_groups[0]["lr"] = RATE * (1 - iteration / iterations)
        played = []
        with torch.no_grad():
            for _ in range(ROLLOUT):
                seen, masks = torch.as_tensor(step.observation), torch.as_tensor(step.action_mask)
                logits, values = network(seen)
                policy, movers = policy_of(logits, masks), step.to_play
                actions = policy.sample()
                step = env.step(actions.numpy())
                # A value belongs to whoever moves, so it changes sign only where the mover does.
                signs = torch.where(torch.as_tensor(step.to_play == movers), 1, -1)
                discounts = GAMMA * signs * torch.as_tensor(~step.terminated)
                rewards = torch.as_tensor(step.reward[games, movers])
                log_probs = policy.log_prob(actions)
                played.append((seen, masks, actions, log_probs, values, rewards, discounts))
            *columns, values, rewards, discounts = map(torch.stack, zip(*played, strict=True))
            last_values = network(torch.as_tensor(step.observation))[1]
            advantages = rewards + discounts * torch.cat([values[1:], last_values[None]]) - values
            for t in reversed(range(ROLLOUT - 1)):
                advantages[t] += GAE_LAMBDA * discounts[t] * advantages[t + 1]

        batch = [column.flatten(0, 1) for column in (*columns, advantages, advantages + values)]
        for rows in torch.randperm(GAMES * ROLLOUT).chunk(MINIBATCHES):
            seen, masks, actions, log_probs, advantages, returns = (part[rows] for part in batch)
            logits, values = network(seen)
            policy, advantages = policy_of(logits, masks), advantages / (advantages.std() + 1e-8)
            ratios = (policy.log_prob(actions) - log_probs).exp()
            gains = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
            value_loss = (values - returns).square().mean()
            optimizer.zero_grad()
            (value_loss - gains.mean() - ENTROPY_WEIGHT * policy.entropy().mean()).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()

    score = play_match(ModelAgent(network, sims=0), "random", variant, pairs=50).score
    print(f"The raw policy scores {score:.3f} against random.")
    return score


if __name__ == "__main__":
    tyro.cli(main)
