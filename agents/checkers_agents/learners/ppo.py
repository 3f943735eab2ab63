"""Self-play PPO (Schulman et al., 2017), with one network playing both sides.

Values and advantages belong to whoever moves, so they change sign wherever the mover does. That is
how a loser's last move is blamed for a reward that arrives on the winner's.
"""

import copy
import math
from collections.abc import Mapping

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import mse_loss

from checkers_agents.learners.base import Learner, LearnerConfig, Setup
from checkers_agents.learners.buffers import row_bytes
from checkers_agents.learners.returns import lambda_returns
from checkers_agents.learners.trajectory import Batch, Trajectory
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
    pool_share: float = Field(default=0.0, ge=0, le=1)
    """The share of games in which a past network plays one side."""
    pool_size: int = Field(default=8, ge=1, le=1000)
    """Past networks that are kept."""
    pool_interval: int = Field(default=50, ge=1)
    """Iterations between two additions to the pool."""


class PPO(Learner):
    """Its batches have `old_log_prob`, `old_value`, `advantage` and `value_target`."""

    Config = PPOConfig
    config: PPOConfig

    def __init__(self, config: PPOConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        device = self.hardware.network
        self._iterations = torch.zeros((), dtype=torch.int64)
        # The first games have a past network as player 0 and as player 1 by turns.
        self._opponent_seats = (
            torch.arange(round(config.pool_share * config.games), device=device) % 2
        )
        self._pool = torch.zeros(self._pool_shape(), device=device)
        if len(self._pool):
            self._opponent = copy.deepcopy(self.network).requires_grad_(False).eval()

    def collect(self) -> Trajectory:
        if len(self._pool):
            self._draw_opponent()
        self._iterations += 1
        return self.rollout(self._act, self.config.rollout)

    def _act(self, batch: Batch) -> dict[str, Tensor]:
        output = self.evaluate(batch)
        action = output.policy.sample(self.random)
        by_opponent = torch.zeros_like(action, dtype=torch.bool)
        if pooled := len(self._opponent_seats):
            by_opponent[:pooled] = batch.to_play[:pooled] == self._opponent_seats
            theirs = self.evaluate(batch[:pooled], self._opponent).policy.sample(self.random)
            action[:pooled] = torch.where(by_opponent[:pooled], theirs, action[:pooled])
        return {
            "action": action,
            "old_log_prob": output.policy.log_prob(action),
            "old_value": output.values,
            "by_opponent": by_opponent,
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
        return {"advantage": scaled * ~trajectory.by_opponent, "value_target": returns}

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
        batch = trajectory.flatten()
        for _ in range(self.config.epochs):
            order = torch.randperm(len(batch), generator=self.random, device=self.hardware.network)
            for rows in order.tensor_split(math.ceil(len(batch) / self.config.batch_size)):
                self.gradient_step(batch[rows])

    def _draw_opponent(self) -> None:
        """Add the network to the pool when that is due, and pick this rollout's opponent."""
        added, since = divmod(int(self._iterations), self.config.pool_interval)
        if since == 0:
            tensors = [tensor.flatten().float() for tensor in self.network.state_dict().values()]
            self._pool[added % len(self._pool)] = torch.cat(tensors)
        kept = min(added + 1, len(self._pool))
        pick = torch.randint(kept, (), generator=self.random, device=self.hardware.network)
        tensors = list(self._opponent.state_dict().values())
        numbers = self._pool[pick].split([tensor.numel() for tensor in tensors])
        for tensor, own in zip(tensors, numbers, strict=True):
            tensor.copy_(own.view_as(tensor))

    def _pool_shape(self) -> tuple[int, int]:
        config, weights = self.config, self.network.state_dict().values()
        is_used = round(config.pool_share * config.games) > 0
        return config.pool_size * is_used, sum(tensor.numel() for tensor in weights)

    def state_dict(self) -> dict[str, Tensor]:
        return super().state_dict() | {"iterations": self._iterations, "pool": self._pool}

    def load_state_dict(self, saved: Mapping[str, Tensor]) -> None:
        super().load_state_dict(saved)
        if not 0 <= self._iterations < 2**62:
            raise ValueError("the saved run's 'iterations' is out of range")

    def bytes_needed(self) -> int:
        size, pool = self.config.rollout * self.config.games, 4 * math.prod(self._pool_shape())
        learning = min(self.config.batch_size, size) * self._traced.training_bytes
        return super().bytes_needed() + size * row_bytes({}) + pool + learning
