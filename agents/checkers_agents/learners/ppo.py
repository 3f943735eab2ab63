"""Self-play PPO (Schulman et al., 2017), with one network playing both sides.

Values and advantages belong to whoever moves, so they change sign wherever the mover does. That is
how a loser's last move is blamed for a reward that arrives on the winner's.
"""

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from checkers_agents.learners.base import Learner
from checkers_agents.learners.buffers import row_bytes
from checkers_agents.learners.configs import PPOConfig
from checkers_agents.learners.returns import lambda_returns
from checkers_agents.learners.trajectory import TRANSITION, Batch, Trajectory
from checkers_agents.networks.evaluator import is_recurrent
from checkers_agents.networks.model import Output


class PPO(Learner):
    """Its batches have `old_log_prob`, `old_value`, `advantage` and `value_target`."""

    Config = PPOConfig
    config: PPOConfig
    graphable = True
    trains_recurrent = True

    def collect(self) -> Trajectory:
        return self._graphed_rollout(self._act, self.config.rollout)

    def _act(self, batch: Batch) -> dict[str, Tensor]:
        output = self.evaluate(batch)
        action = output.policy.sample(self.random)
        memory = {"new_state": output.extras["state"]} if is_recurrent(self.network) else {}
        return memory | {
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
        row = row_bytes(TRANSITION) + 2 * self._traced.state_bytes
        return super().bytes_needed() + size * row + learning
