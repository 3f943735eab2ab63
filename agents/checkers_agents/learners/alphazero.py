"""AlphaZero: learn the policy that a search finds, and the value that later searches find.

Values are trained on lambda-returns of the root values, so no step waits for its game to end.
"""

import math
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, distributed

from checkers_agents.learners.base import Learner, LearnerConfig, Report, Setup
from checkers_agents.learners.selfplay import (
    CUT_SHORT,
    DRAWN,
    LOST,
    OTHER_MOVER,
    WON,
    advance,
    keep_as_start,
    restart_ended,
)
from checkers_agents.networks.inputs import slot_count
from checkers_agents.networks.model import entropy, masked_log_softmax
from checkers_agents.networks.quantized import QuantizedNetwork
from checkers_agents.search.batched import Decisions, Search, SearchConfig, tree_bytes
from checkers_env.devices.base import Buffer
from checkers_env.engine.game import VIEW

_LEAST_TARGET = 1e-7  # about where the stored policies, in float16, end
_MISJUDGED = 0.02  # the share of a rollout whose positions are kept as starts


class AlphaZeroConfig(LearnerConfig):
    search: SearchConfig = SearchConfig()
    rollout: int = Field(default=16, ge=1, le=4096)
    """Decisions in each game between two rounds of learning."""
    window: int = Field(default=2, ge=1, le=65536)
    """Rollouts that the replay memory holds."""
    reuse: float = Field(default=2.0, gt=0, le=1000)
    """How often a position is learned from, on average."""
    batch_size: int = Field(default=512, ge=1, le=2**20)
    """Positions in a gradient step, on each rank."""
    trace_decay: float = Field(default=0.9, ge=0, le=1)
    """The lambda of the value target: 0 takes this search's value, 1 looks as far as it can."""
    discount: float = Field(default=0.998, gt=0, le=1)
    """For each decision. Below 1, a quick win is worth more than a slow one."""
    value_weight: float = Field(default=2.0, ge=0)
    """The value loss's weight beside the policy loss."""
    caution: float = Field(default=0.0, ge=0, le=100)
    """The weight of the reverse KL divergence, which charges for a move by how bad it is."""
    misjudged_share: float = Field(default=0.0, ge=0, le=1)
    """The share of games that start from a position whose search the game later belied."""
    settled_cut: float = Field(default=0.0, ge=0, le=1)
    """The chance, at each decision, of cutting short a game that looks won or dead drawn."""


class AlphaZero(Learner):
    Config = AlphaZeroConfig
    config: AlphaZeroConfig

    def __init__(self, config: AlphaZeroConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        hardware, env = self.hardware, self.env
        quantizes = hardware.prefers_int8 and self.network.config.body == "gated"
        self._quantized = QuantizedNetwork(self.network) if quantizes else None
        evaluator = self._quantized or self.network
        self._search = Search(evaluator, env.records, config.search, hardware, env.streams)
        self._rollout_size = config.rollout * config.games
        capacity = config.window * self._rollout_size
        self._policies = self.zeros(capacity, slot_count(self.rules), dtype=torch.float16)
        self._returns = self.zeros(capacity)
        self._positions = self.new_positions(capacity)
        self._rollouts_played = torch.zeros((), dtype=torch.int64)
        starts = env.device.download(env.opening[0])  # these stand in until the first rollout
        kept = np.arange(math.ceil(_MISJUDGED * self._rollout_size)) % len(starts)
        self._misjudged = env.device.upload(starts[kept])

        # A CUDA graph of the gradient step reads and writes these.
        self._picks = self.zeros(config.batch_size, dtype=torch.int64)
        self._losses = self.zeros(3)
        self._learn = self._step if distributed.is_initialized() else hardware.graphed(self._step)

    def bytes_needed(self) -> int:
        config, row = self.config, VIEW.itemsize + 2 * slot_count(self.rules) + 4
        game = tree_bytes(self.rules, config.search) + config.window * config.rollout * row
        learning = self.gradient_step_bytes(config.batch_size)
        return super().bytes_needed() + config.games * game + learning

    def memory(self) -> dict[str, Any]:
        return {
            "views": self._positions.views,
            "policies": self._policies,
            "returns": self._returns,
            "rollouts_played": self._rollouts_played,
        } | ({"misjudged": self._misjudged} if self.config.misjudged_share else {})

    def restore_experience(self, saved: dict[str, Tensor]) -> None:
        super().restore_experience(saved)
        self.require_saved("rollouts_played")

    def iterate(self, progress: float) -> Report:
        config, evaluations = self.config, self._search.evaluations()
        if self._quantized:
            self._quantized.refresh()
        sequels = self._play_rollout()
        stored = min(int(self._rollouts_played), config.window) * self._rollout_size
        updates = max(1, round(config.reuse * self._rollout_size / config.batch_size))
        rate = self.optimizer.follow_schedule(progress)
        self._losses.zero_()
        for _ in range(updates):
            self._picks.random_(stored, generator=self.random)
            self._learn()
        policy_loss, value_loss, mean_entropy = (self._losses / updates).tolist()
        metrics = {
            "losses/policy_loss": policy_loss,
            "losses/value_loss": value_loss,
            "losses/entropy": mean_entropy,
            "charts/learning_rate": rate,
        }
        if ended := int((sequels >= WON).sum()):
            metrics["selfplay/draw_rate"] = int((sequels == DRAWN).sum()) / ended
            metrics["selfplay/steps_per_game"] = self._rollout_size / ended
        return Report(self._rollout_size, self._search.evaluations() - evaluations, metrics)

    def _play_rollout(self) -> Tensor:
        """Add a rollout to the replay memory, and return what followed each of its decisions."""
        config, hardware = self.config, self.hardware
        start = int(self._rollouts_played) % config.window * self._rollout_size
        values = torch.empty(config.rollout, config.games, device=hardware.network)
        sequels = hardware.games.empty((config.rollout, config.games), np.int8)
        for step in range(config.rollout):
            rows = slice(start + step * config.games, start + (step + 1) * config.games)
            decisions = self._search.run()
            self._policies[rows] = hardware.tensor(decisions.policies)
            values[step] = hardware.tensor(decisions.values)
            self._advance(decisions, self._positions.views[rows], sequels[step])
        returns = lambda_returns(
            values, hardware.tensor(sequels), config.trace_decay, config.discount
        )
        self._returns[start : start + self._rollout_size] = returns.flatten()
        if config.misjudged_share:
            self._keep_misjudged((returns - values).abs().flatten(), start)
        self._rollouts_played += 1
        return hardware.tensor(sequels)

    def _advance(self, decisions: Decisions, views: Buffer, sequels: Buffer) -> None:
        config, env = self.config, self.env
        games = len(env), self.rules, env.records, env.streams
        limits = env.max_steps, config.settled_cut
        env.device.run(advance, *games, decisions.hops, decisions.values, *limits, views, sequels)
        starts = self._misjudged, config.misjudged_share, *env.opening
        env.device.run(restart_ended, *games, sequels, *starts)

    def _keep_misjudged(self, errors: Tensor, first_row: int) -> None:
        count = len(self._misjudged)
        rows = self.hardware.buffer(first_row + errors.topk(count).indices)
        arguments = self._positions.views, rows, self._misjudged
        self.env.device.run(keep_as_start, count, self.rules, *arguments)

    def _step(self) -> None:
        """One gradient step on the positions in `_picks`."""
        picks = self._picks
        batch = self._positions.read(picks)
        logits, values = self.evaluate(batch)
        log_policy = masked_log_softmax(logits, batch.legal)
        targets = self._policies.index_select(0, picks).float()
        policy_loss = -(targets * log_policy).sum() / len(picks)
        value_loss = (values - self._returns[picks]).square().mean()
        loss = policy_loss + self.config.value_weight * value_loss
        if self.config.caution:
            excess = log_policy.clamp(min=-100) - (targets + _LEAST_TARGET).log()
            loss += self.config.caution * (log_policy.softmax(dim=1) * excess).sum() / len(picks)
        self.optimizer.step(loss)
        with torch.no_grad():
            self._losses += torch.stack([policy_loss, value_loss, entropy(log_policy).mean()])


def lambda_returns(values: Tensor, sequels: Tensor, trace_decay: float, discount: float) -> Tensor:
    """Value targets for (steps, games) decisions, each for the player who made it."""
    ended = (sequels >= WON) & (sequels != CUT_SHORT)
    results = (sequels == WON).float() - (sequels == LOST).float()
    signs = torch.where(sequels == OTHER_MOVER, -discount, discount)
    returns = values.clone()
    for step in reversed(range(len(values))):
        ahead = values[step]  # all that is known where the game or the rollout was cut short
        if step + 1 < len(values):
            ahead = torch.where(sequels[step] < WON, signs[step] * returns[step + 1], ahead)
        returns[step].lerp_(torch.where(ended[step], results[step], ahead), trace_decay)
    return returns
