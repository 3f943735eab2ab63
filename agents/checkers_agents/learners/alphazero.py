"""AlphaZero: learn the policy that a search finds, and the value that later searches find.

Values are trained on lambda-returns of the root values, so no step waits for its game to end.
"""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, distributed

from checkers_agents.learners.base import Learner, LearnerConfig, Report, Setup
from checkers_agents.networks.inputs import slot_count
from checkers_agents.networks.model import entropy, masked_log_softmax
from checkers_agents.search.batched import Search, SearchConfig
from checkers_agents.search.tree import play_forced
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import NO_MOVES, ONGOING, copy_view, play
from checkers_env.engine.records import Array
from checkers_env.engine.stepping import restart
from checkers_env.engine.tables import Tables

# What followed a decision, from the side of the player who made it.
_SAME_MOVER, _OTHER_MOVER, _WON, _DRAWN, _LOST, _CUT_SHORT = range(6)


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


class AlphaZero(Learner):
    Config = AlphaZeroConfig
    config: AlphaZeroConfig

    def __init__(self, config: AlphaZeroConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        hardware, env = self.hardware, self.env
        self._search = Search(self.network, env.records, config.search, hardware, env.streams)
        self._rollout_size = config.rollout * config.games
        capacity = config.window * self._rollout_size
        self._policies = self.zeros(capacity, slot_count(self.rules), dtype=torch.float16)
        self._returns = self.zeros(capacity)
        self._positions = self.new_positions(capacity)
        self._rollouts_played = torch.zeros((), dtype=torch.int64)

        # A CUDA graph of the gradient step reads and writes these.
        self._picks = self.zeros(config.batch_size, dtype=torch.int64)
        self._losses = self.zeros(3)
        self._learn = self._step if distributed.is_initialized() else hardware.graphed(self._step)

    def memory(self) -> dict[str, Any]:
        return {
            "views": self._positions.views,
            "policies": self._policies,
            "returns": self._returns,
            "rollouts_played": self._rollouts_played,
        }

    def iterate(self, progress: float) -> Report:
        config, evaluations = self.config, self._search.evaluations()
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
        if ended := int((sequels >= _WON).sum()):
            metrics["selfplay/draw_rate"] = int((sequels == _DRAWN).sum()) / ended
            metrics["selfplay/steps_per_game"] = self._rollout_size / ended
        return Report(self._rollout_size, self._search.evaluations() - evaluations, metrics)

    def _play_rollout(self) -> Tensor:
        """Add a rollout to the replay memory, and return what followed each of its decisions."""
        config, hardware, env = self.config, self.hardware, self.env
        start = int(self._rollouts_played) % config.window * self._rollout_size
        values = torch.empty(config.rollout, config.games, device=hardware.network)
        sequels = hardware.games.empty((config.rollout, config.games), np.int8)
        for step in range(config.rollout):
            rows = slice(start + step * config.games, start + (step + 1) * config.games)
            decisions = self._search.run()
            self._policies[rows] = hardware.tensor(decisions.policies)
            values[step] = hardware.tensor(decisions.values)
            arguments = (
                env.streams,
                *env.opening,
                env.max_steps,
                self._positions.views[rows],
                sequels[step],
            )
            hardware.games.run(
                _advance, len(env), self.rules, env.records, decisions.hops, *arguments
            )
        returns = lambda_returns(
            values, hardware.tensor(sequels), config.trace_decay, config.discount
        )
        self._returns[start : start + self._rollout_size] = returns.flatten()
        self._rollouts_played += 1
        return hardware.tensor(sequels)

    def _step(self) -> None:
        """One gradient step on the positions in `_picks`."""
        picks = self._picks
        batch = self._positions.read(picks)
        logits, values = self.evaluate(batch)
        log_policy = masked_log_softmax(logits, batch.legal)
        policy_loss = -(self._policies.index_select(0, picks) * log_policy).sum() / len(picks)
        value_loss = (values - self._returns[picks]).square().mean()
        self.optimizer.step(policy_loss + self.config.value_weight * value_loss)
        with torch.no_grad():
            self._losses += torch.stack([policy_loss, value_loss, entropy(log_policy).mean()])


def lambda_returns(values: Tensor, sequels: Tensor, trace_decay: float, discount: float) -> Tensor:
    """Value targets for (steps, games) decisions, each for the player who made it."""
    ended = (sequels >= _WON) & (sequels != _CUT_SHORT)
    results = (sequels == _WON).float() - (sequels == _LOST).float()
    signs = torch.where(sequels == _OTHER_MOVER, -discount, discount)
    returns = values.clone()
    for step in reversed(range(len(values))):
        ahead = values[step]  # all that is known where the game or the rollout was cut short
        if step + 1 < len(values):
            ahead = torch.where(sequels[step] < _WON, signs[step] * returns[step + 1], ahead)
        returns[step].lerp_(torch.where(ended[step], results[step], ahead), trace_decay)
    return returns


@inlined
def _advance(
    index: int,
    rules: Tables,
    games: Array,
    hops: Array,
    streams: Array,
    starts: Array,
    fewest_plies: int,
    most_plies: int,
    max_steps: int,
    views: Array,
    sequels: Array,
) -> None:
    """Remember the position, play its hop and any forced ones, and start again if the game ends."""
    game = games[index]
    copy_view(game, views[index])
    play(rules, game, hops[index])
    play_forced(rules, game)
    same_mover = game.player == views[index].player
    if game.verdict == ONGOING and game.steps < max_steps:
        sequels[index] = _SAME_MOVER if same_mover else _OTHER_MOVER
        return
    if game.verdict == NO_MOVES:
        sequels[index] = _LOST if same_mover else _WON
    else:
        sequels[index] = _CUT_SHORT if game.verdict == ONGOING else _DRAWN
    restart(index, rules, games, streams, starts, fewest_plies, most_plies)
