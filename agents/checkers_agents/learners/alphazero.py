"""AlphaZero: learn the policy that a search finds, and the value that later searches find.

Values are trained on lambda-returns of the root values, so no step waits for its game to end.
"""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, distributed

from checkers_agents.learners.base import Learner, LearnerConfig, Report, Setup
from checkers_agents.learners.returns import draw_returns, lambda_returns, outcome_chances
from checkers_agents.learners.selfplay import DRAWN, WON, advance, restart_ended
from checkers_agents.networks.inputs import slot_count
from checkers_agents.networks.model import DRAW, entropy, masked_log_softmax, value_of
from checkers_agents.networks.quantized import QuantizedNetwork
from checkers_agents.search.batched import Decisions, Search, SearchConfig, tree_bytes
from checkers_env.devices.base import Buffer
from checkers_env.engine.game import VIEW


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
        self._evaluator = self._quantized or self.network
        self._search = Search(self._evaluator, env.records, config.search, hardware, env.rngs)
        self._rollout_size = config.rollout * config.games
        capacity = config.window * self._rollout_size
        self._policies = self.zeros(capacity, slot_count(self.rules), dtype=torch.float16)
        self._returns = self.zeros(capacity)
        self._draws = self.zeros(capacity) if self.network.config.wdl else None
        self._positions = self.new_positions(capacity)
        self._rollouts_played = torch.zeros((), dtype=torch.int64)

        # A CUDA graph of the gradient step reads and writes these.
        self._picks = self.zeros(config.batch_size, dtype=torch.int64)
        self._losses = self.zeros(3)
        self._learn = self._step if distributed.is_initialized() else hardware.graphed(self._step)

    def bytes_needed(self) -> int:
        config, row = self.config, VIEW.itemsize + 2 * slot_count(self.rules) + 8
        game = tree_bytes(self.rules, config.search) + config.window * config.rollout * row
        learning = self.gradient_step_bytes(config.batch_size)
        return super().bytes_needed() + config.games * game + learning

    def memory(self) -> dict[str, Any]:
        return {
            "views": self._positions.views,
            "policies": self._policies,
            "returns": self._returns,
            "rollouts_played": self._rollouts_played,
        } | ({} if self._draws is None else {"draws": self._draws})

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
        values, draws = torch.empty(2, config.rollout, config.games, device=hardware.network)
        sequels = hardware.games.empty((config.rollout, config.games), np.int8)
        for step in range(config.rollout):
            rows = slice(start + step * config.games, start + (step + 1) * config.games)
            decisions = self._search.run()
            self._policies[rows] = hardware.tensor(decisions.policies)
            values[step] = hardware.tensor(decisions.values)
            self._advance(decisions, self._positions.views[rows], sequels[step])
            if self._draws is not None:
                draws[step] = self._chances_of_a_draw(rows)
        rows, followed = slice(start, start + self._rollout_size), hardware.tensor(sequels)
        returns = lambda_returns(values, followed, config.trace_decay, config.discount)
        self._returns[rows] = returns.flatten()
        if self._draws is not None:
            self._draws[rows] = draw_returns(draws, followed, config.trace_decay).flatten()
        self._rollouts_played += 1
        return followed

    @torch.no_grad()
    def _chances_of_a_draw(self, rows: slice) -> Tensor:
        """The network's own, since the search carries only values."""
        numbers = torch.arange(rows.start, rows.stop, device=self.hardware.network)
        with self.hardware.autocast():
            _, outlooks = self._evaluator.heads(self._positions.read(numbers).features)
        return outlooks.softmax(dim=1)[:, DRAW]

    def _advance(self, decisions: Decisions, views: Buffer, sequels: Buffer) -> None:
        config, env = self.config, self.env
        games = len(env), self.rules, env.records, env.rngs
        limits = env.max_steps, config.settled_cut
        env.device.run(advance, *games, decisions.hops, decisions.values, *limits, views, sequels)
        env.device.run(restart_ended, *games, sequels, *env.opening)

    def _step(self) -> None:
        """One gradient step on the positions in `_picks`."""
        picks = self._picks
        batch = self._positions.read(picks)
        with self.hardware.autocast():
            logits, outlooks = self.network.heads(batch.features)
        log_policy = masked_log_softmax(logits, batch.legal)
        targets = self._policies.index_select(0, picks).float()
        policy_loss = -(targets * log_policy).sum() / len(picks)
        value_loss = self._value_loss(outlooks)
        self.optimizer.step(policy_loss + self.config.value_weight * value_loss)
        with torch.no_grad():
            self._losses += torch.stack([policy_loss, value_loss, entropy(log_policy).mean()])

    def _value_loss(self, outlooks: Tensor) -> Tensor:
        returns = self._returns[self._picks]
        if self._draws is None:
            return (value_of(outlooks) - returns).square().mean()
        targets = outcome_chances(returns, self._draws[self._picks])
        return torch.nn.functional.cross_entropy(outlooks, targets)
