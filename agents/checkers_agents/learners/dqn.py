"""Self-play Double DQN (van Hasselt et al., 2016), with n-step returns and a duelling head.

The network's value is the best action's, and its logits say how far the others fall short. So the
same checkpoint plays greedily as a bare policy, and can guide a search.
"""

import copy
from typing import Any

import torch
from pydantic import Field, model_validator
from torch import Tensor
from torch.nn.functional import mse_loss

from checkers_agents.learners.base import Learner, LearnerConfig, Report, Setup
from checkers_agents.learners.positions import Batch, game_metrics, play_slots
from checkers_agents.networks.inputs import slot_count
from checkers_agents.networks.model import Network, masked, masked_log_softmax
from checkers_env.engine.game import VIEW

_VALUE_PER_LOGIT = 0.1


class DqnConfig(LearnerConfig):
    name: str = "dqn"
    """The algorithm: a built-in one, or a Python file that defines a Learner."""
    rollout: int = Field(default=16, ge=1, le=4096)
    """Steps in each game between two rounds of learning."""
    window: int = Field(default=32, ge=1, le=65536)
    """Rollouts that the replay memory holds."""
    reuse: float = Field(default=1.0, gt=0, le=1000)
    """How often a transition is learned from, on average."""
    batch_size: int = Field(default=1024, ge=1, le=2**20)
    """Transitions in a gradient step, on each rank."""
    n_steps: int = Field(default=4, ge=1, le=100)
    """Steps that a target looks ahead before it asks the target network."""
    discount: float = Field(default=0.995, gt=0, le=1)
    """For each step."""
    first_epsilon: float = Field(default=0.2, ge=0, le=1)
    """The chance of a random action at the start."""
    last_epsilon: float = Field(default=0.03, ge=0, le=1)
    """The same at the end. Between them it falls in a line."""
    target_rate: float = Field(default=0.5, gt=0, le=1)
    """How far the target network moves towards the online one in each iteration."""

    @model_validator(mode="after")
    def _check_horizon(self) -> "DqnConfig":
        if self.n_steps >= self.rollout:
            raise ValueError(f"n_steps ({self.n_steps}) must be below rollout ({self.rollout})")
        return self


class Dqn(Learner):
    Config = DqnConfig
    config: DqnConfig

    def __init__(self, config: DqnConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        # A ring in which row `step * games + game` is followed by row `(step + 1) * games + game`.
        self._capacity = config.window * config.rollout * config.games
        self._slots = self.zeros(self._capacity, dtype=torch.int64)
        self._rewards, self._carries = self.zeros(self._capacity), self.zeros(self._capacity)
        self._positions = self.new_positions(self._capacity)
        self._rows_written = torch.zeros((), dtype=torch.int64)
        self._target = copy.deepcopy(self.network).requires_grad_(False)

    def bytes_needed(self) -> int:
        config = self.config
        replay = config.window * config.rollout * config.games * (VIEW.itemsize + 16)
        return super().bytes_needed() + replay + self.gradient_step_bytes(config.batch_size)

    def memory(self) -> dict[str, Any]:
        return {
            "views": self._positions.views,
            "slots": self._slots,
            "rewards": self._rewards,
            "carries": self._carries,
            "rows_written": self._rows_written,
        } | dict(self._target.named_parameters("target"))

    def restore_experience(self, saved: dict[str, Tensor]) -> None:
        super().restore_experience(saved)
        self.require_saved("slots", below=slot_count(self.rules))
        self.require_saved("rows_written", step=self.config.games)

    def iterate(self, progress: float) -> Report:
        config, size = self.config, self.config.rollout * self.config.games
        epsilon = config.first_epsilon + progress * (config.last_epsilon - config.first_epsilon)
        rows = torch.cat([self._act(epsilon) for _ in range(config.rollout)])
        rate = self.optimizer.follow_schedule(progress)
        updates = max(1, round(config.reuse * size / config.batch_size))
        td_loss, q_values = (
            torch.stack([self._learn() for _ in range(updates)]).mean(dim=0).tolist()
        )
        for target, online in zip(
            self._target.parameters(), self.network.parameters(), strict=True
        ):
            target.lerp_(online.detach(), config.target_rate)
        metrics = game_metrics(self._rewards[rows], self._carries[rows]) | {
            "losses/td_loss": td_loss,
            "losses/q_values": q_values,
            "charts/epsilon": epsilon,
            "charts/learning_rate": rate,
        }
        return Report(size, size, metrics)

    def q_values(self, batch: Batch, network: Network | None = None) -> Tensor:
        """(positions, slots), for the mover. Slots with no legal hop are far below the others."""
        logits, values = self.evaluate(batch, network)
        logits = masked(logits, batch.legal)
        return values[:, None] + _VALUE_PER_LOGIT * (logits - logits.amax(dim=1, keepdim=True))

    @torch.no_grad()
    def _act(self, epsilon: float) -> Tensor:
        """Play one step in every game, and return the rows that hold it."""
        rows = self._positions.record(self.env, int(self._rows_written) % self._capacity)
        batch = self._positions.read(rows)
        logits, _ = self.evaluate(batch)
        at_random = self.sample_slots(masked_log_softmax(torch.zeros_like(logits), batch.legal))
        explores = torch.rand(len(rows), generator=self.random, device=rows.device) < epsilon
        slots = torch.where(explores, at_random, masked(logits, batch.legal).argmax(dim=1))
        self._slots[rows] = slots
        self._rewards[rows], self._carries[rows] = play_slots(self.env, self.hardware, slots)
        self._rows_written += len(rows)
        return rows

    def _learn(self) -> Tensor:
        """One gradient step. Returns its loss and its mean Q-value."""
        config, written = self.config, int(self._rows_written)
        oldest, too_new = max(0, written - self._capacity), written - config.n_steps * config.games
        rows = torch.empty(config.batch_size, dtype=torch.int64, device=self.hardware.network)
        rows = rows.random_(oldest, too_new, generator=self.random) % self._capacity
        targets = self._targets(rows)
        q_values = self.q_values(self._positions.read(rows)).gather(1, self._slots[rows, None])
        loss = mse_loss(q_values.squeeze(1), targets)
        self.optimizer.step(loss)
        return torch.stack([loss, q_values.mean()]).detach()

    @torch.no_grad()
    def _targets(self, rows: Tensor) -> Tensor:
        """The n-step returns. `weight` changes sign with the mover, and is 0 after the end."""
        returns, weight = self.zeros(len(rows)), self.zeros(len(rows)) + 1
        for _ in range(self.config.n_steps):
            returns += weight * self._rewards[rows]
            weight *= self.config.discount * self._carries[rows]
            rows = (rows + self.config.games) % self._capacity
        ahead = self._positions.read(rows)
        best = masked(self.evaluate(ahead)[0], ahead.legal).argmax(dim=1, keepdim=True)
        return returns + weight * self.q_values(ahead, self._target).gather(1, best).squeeze(1)
