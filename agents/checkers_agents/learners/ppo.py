"""Self-play PPO (Schulman et al., 2017), with one network playing both sides.

Values and advantages belong to whoever moves, so they change sign wherever the mover does. That is
how a loser's last move is blamed for a reward that arrives on the winner's.
"""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import mse_loss

from checkers_agents.learners.base import Learner, LearnerConfig
from checkers_agents.learners.buffers import row_bytes
from checkers_agents.learners.returns import lambda_returns
from checkers_agents.learners.trajectory import TRANSITION, Batch, Trajectory
from checkers_agents.networks.model import Output


class PPOConfig(LearnerConfig):
    name: str = "ppo"
    """The algorithm: a built-in one, or a Python file that defines a Learner."""
    rollout: int = Field(default=32, ge=1, le=4096)
    """Decisions in each game between two rounds of learning."""
    epochs: int = Field(default=1, ge=1, le=100)
    """Passes over each rollout."""
    batch_size: int = Field(default=1024, ge=1, le=2**20)
    """The most positions in a gradient step, on each rank."""
    clip: float = Field(default=0.2, gt=0)
    """How far a probability ratio may move from 1 and still be rewarded."""
    trace_decay: float = Field(default=0.8, ge=0, le=1)
    """GAE lambda."""
    discount: float = Field(default=0.998, gt=0, le=1)
    """For each decision."""
    value_weight: float = Field(default=2.0, ge=0)
    """The value loss's weight beside the policy loss."""
    entropy_weight: float = Field(default=0.1, ge=0)
    """The entropy bonus at the start. It falls in a line to a tenth of that."""


class PPO(Learner):
    """Its batches have `old_log_prob`, `old_value`, `advantage` and `value_target`."""

    Config = PPOConfig
    config: PPOConfig
    graphable = True

    def collect(self) -> Trajectory:
        return self._graphed_rollout(self._act, self.config.rollout)

    def _act(self, batch: Batch) -> dict[str, Tensor]:
        output = self.evaluate(batch)
        action = output.policy.sample(self.random)
        return {
            "action": action,
            "old_log_prob": output.policy.log_prob(action),
            "old_value": output.values,
        }

    def targets(self, trajectory: Trajectory) -> dict[str, Tensor]:
        returns = lambda_returns(
            trajectory.reward,
            self.config.discount * trajectory.discount,
            trajectory.truncated,
            self.next_values(trajectory, trajectory.old_value),
            self.config.trace_decay,
        )
        advantage = returns - trajectory.old_value  # which is GAE
        scaled = advantage / (advantage.square().mean().sqrt() + 1e-8)
        return {"advantage": scaled, "value_target": returns}

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        config = self.config
        log_ratio = output.policy.log_prob(batch.action) - batch.old_log_prob
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        surrogate = torch.minimum(ratio * batch.advantage, clipped * batch.advantage)
        value_loss = mse_loss(output.values, batch.value_target)
        entropy = output.policy.entropy().mean()
        self.log("losses/value_loss", value_loss)
        self.log("losses/entropy", entropy)
        self.log("losses/approx_kl", (ratio - 1 - log_ratio).mean())
        self.log("losses/clipfrac", (ratio != clipped).float().mean())
        return {
            "policy_loss": -surrogate.mean(),
            "weighted_value": config.value_weight * value_loss,
            "entropy_bonus": -config.entropy_weight * (1 - 0.9 * self.progress) * entropy,
        }

    def update(self, trajectory: Trajectory) -> None:
        self.train_epochs(trajectory, self.config.epochs, self.config.batch_size)

    def bytes_needed(self) -> int:
        size = self.config.rollout * self.config.games
        learning = min(self.config.batch_size, size) * self._traced.training_bytes
        return super().bytes_needed() + size * row_bytes(TRANSITION) + learning
