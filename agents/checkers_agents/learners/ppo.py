"""Self-play PPO (Schulman et al., 2017), with one network playing both sides.

Values and advantages belong to whoever moves, so they change sign wherever the mover does. That is
how a loser's last move is blamed for a reward that arrives on the winner's.
"""

import copy
from typing import Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from checkers_agents.learners.base import Learner, LearnerConfig, Report, Setup
from checkers_agents.learners.positions import Batch, game_metrics, play_slots
from checkers_agents.networks.model import entropy, masked_log_softmax
from checkers_env.engine.game import VIEW


class PpoConfig(LearnerConfig):
    name: str = "ppo"
    """The algorithm: a built-in one, or a Python file that defines a Learner."""
    rollout: int = Field(default=32, ge=1, le=4096)
    """Steps in each game between two rounds of learning."""
    epochs: int = Field(default=1, ge=1, le=100)
    """Passes over each rollout."""
    batch_size: int = Field(default=1024, ge=1, le=2**20)
    """Positions in a gradient step, on each rank."""
    clip: float = Field(default=0.2, gt=0)
    """How far a probability ratio may move from 1 and still be rewarded."""
    trace_decay: float = Field(default=0.8, ge=0, le=1)
    """The lambda of generalised advantage estimation."""
    discount: float = Field(default=0.998, gt=0, le=1)
    """For each step."""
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


class Rollout(NamedTuple):
    """Each is (steps * games,), in the order of the learner's positions."""

    slots: Tensor
    log_probabilities: Tensor
    advantages: Tensor  # 0 where a past network chose
    returns: Tensor


class Ppo(Learner):
    Config = PpoConfig
    config: PpoConfig

    def __init__(self, config: PpoConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self._positions = self.new_positions((config.rollout + 1) * config.games)
        self._iterations = torch.zeros((), dtype=torch.int64)
        self._pool_games = round(config.pool_share * config.games)  # the first ones
        self._rival = copy.deepcopy(self.network)
        weights = sum(parameter.numel() for parameter in self.network.parameters())
        self._pool = self.zeros(config.pool_size if self._pool_games else 0, weights)

    def bytes_needed(self) -> int:
        config, size = self.config, self.config.rollout * self.config.games
        weights = sum(weight.nbytes for weight in self.network.parameters())
        pool = config.pool_size * weights if config.pool_share else 0
        learning = self.gradient_step_bytes(min(config.batch_size, size))
        return super().bytes_needed() + size * (VIEW.itemsize + 56) + pool + learning

    def memory(self) -> dict[str, Any]:
        return {"iterations": self._iterations, "pool": self._pool}

    def restore_experience(self, saved: dict[str, Tensor]) -> None:
        super().restore_experience(saved)
        self.require_saved("iterations")

    def iterate(self, progress: float) -> Report:
        config, size = self.config, self.config.rollout * self.config.games
        rollout, metrics = self.collect()
        metrics["charts/learning_rate"] = self.optimizer.follow_schedule(progress)
        entropy_weight = config.entropy_weight * (1 - 0.9 * progress)
        history = []
        for _ in range(config.epochs):
            order = torch.randperm(size, generator=self.random, device=self.hardware.network)
            for rows in order.split(config.batch_size):
                terms = self.losses(rollout, rows)
                loss = terms["policy_loss"] + config.value_weight * terms["value_loss"]
                self.optimizer.step(loss - entropy_weight * terms["entropy"])
                history.append(torch.stack(list(terms.values())).detach())
        means = torch.stack(history).mean(dim=0).tolist()
        metrics |= {f"losses/{name}": mean for name, mean in zip(terms, means, strict=True)}
        self._iterations += 1
        return Report(size, size + config.games + config.rollout * self._pool_games, metrics)

    @torch.no_grad()
    def collect(self) -> tuple[Rollout, dict[str, float]]:
        """Play one rollout."""
        config, games, pooled = self.config, self.config.games, self._pool_games
        if pooled:
            self._draw_rival()
        rival_seats = torch.arange(pooled, device=self.hardware.network) % 2
        columns = []
        for step in range(config.rollout):
            batch = self._positions.read(self._positions.record(self.env, step * games))
            logits, values = self.evaluate(batch)
            log_policy = masked_log_softmax(logits, batch.legal)
            slots = self.sample_slots(log_policy)
            ours = torch.ones_like(values)
            if pooled:
                ours[:pooled] = batch.movers[:pooled] != rival_seats
                slots[:pooled] = slots[:pooled].where(ours[:pooled] > 0, self._ask_rival(batch))
            reward, carry = play_slots(self.env, self.hardware, slots)
            chosen = log_policy.gather(1, slots[:, None]).squeeze(1)
            columns.append((slots, chosen, values, ours, reward, carry))
        slots, chosen, values, ours, rewards, carries = map(torch.stack, zip(*columns, strict=True))
        last = self._positions.read(self._positions.record(self.env, config.rollout * games))
        advantages = signed_advantages(
            rewards, config.discount * carries, values, self.evaluate(last)[1], config.trace_decay
        )
        scaled = advantages * ours / (advantages.square().mean().sqrt() + 1e-8)
        rollout = Rollout(*(x.flatten() for x in (slots, chosen, scaled, values + advantages)))
        return rollout, game_metrics(rewards, carries)

    def losses(self, rollout: Rollout, rows: Tensor) -> dict[str, Tensor]:
        """The terms of the loss, and two measures of how far the policy has moved."""
        batch, clip = self._positions.read(rows), self.config.clip
        logits, values = self.evaluate(batch)
        log_policy = masked_log_softmax(logits, batch.legal)
        chosen = log_policy.gather(1, rollout.slots[rows, None]).squeeze(1)
        log_ratio, advantages = chosen - rollout.log_probabilities[rows], rollout.advantages[rows]
        ratio = log_ratio.exp()
        gain = torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
        return {
            "policy_loss": -gain.mean(),
            "value_loss": (values - rollout.returns[rows]).square().mean(),
            "entropy": entropy(log_policy).mean(),
            "approx_kl": (ratio - 1 - log_ratio).mean(),
            "clipfrac": ((ratio - 1).abs() > clip).float().mean(),
        }

    def _draw_rival(self) -> None:
        """Add the network to the pool when that is due, and pick this rollout's rival."""
        added, since = divmod(int(self._iterations), self.config.pool_interval)
        if since == 0:
            self._pool[added % len(self._pool)] = parameters_to_vector(self.network.parameters())
        kept = min(added + 1, len(self._pool))
        pick = torch.randint(kept, (), generator=self.random, device=self.hardware.network)
        vector_to_parameters(self._pool[pick], self._rival.parameters())

    def _ask_rival(self, batch: Batch) -> Tensor:
        batch = Batch(*(part[: self._pool_games] for part in batch))
        return self.sample_slots(
            masked_log_softmax(self.evaluate(batch, self._rival)[0], batch.legal)
        )


def signed_advantages(
    rewards: Tensor, carries: Tensor, values: Tensor, last_values: Tensor, trace_decay: float
) -> Tensor:
    """Generalised advantages for (steps, games) transitions, each for the player who moved."""
    errors = rewards + carries * torch.cat([values[1:], last_values[None]]) - values
    for step in reversed(range(len(errors) - 1)):
        errors[step] += trace_decay * carries[step] * errors[step + 1]
    return errors
