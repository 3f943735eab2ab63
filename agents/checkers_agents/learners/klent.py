"""KLENT (Ota et al., 2026): self-play with no search, by regularised policy improvement.

The improved policy has the highest expected action value, less a KL penalty towards the network's
policy, plus an entropy bonus. The learner acts by it and learns it, and the action values learn its
lambda-returns.
"""

import copy

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from checkers_agents.learners.base import Learner, Setup
from checkers_agents.learners.buffers import row_bytes
from checkers_agents.learners.configs import KLENTConfig
from checkers_agents.learners.returns import lambda_returns
from checkers_agents.learners.trajectory import TRANSITION, Batch, Trajectory
from checkers_agents.networks.features import slot_count
from checkers_agents.networks.model import Output, Policy

_VALUE_PER_LOGIT = 0.1


class KLENT(Learner):
    """Its batches have `policy_target` (N, actions), `state_value` and `q_target`.

    The action values are the network's extra `action_values`, (N, actions). A network with no such
    extra gets a second one to learn them, as a duelling head.
    """

    Config = KLENTConfig
    config: KLENTConfig

    def __init__(self, config: KLENTConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        traced, self.q_network = self._traced.output, None
        if "action_values" not in traced.extras:
            self.q_network = copy.deepcopy(self.network)
            self.optimizer.include(self.q_network)
        elif getattr(traced.extras["action_values"], "shape", None) != traced.logits.shape:
            raise ValueError("the extra action_values must be (N, actions), as the logits are")

    def collect(self) -> Trajectory:
        def act(batch: Batch) -> dict[str, Tensor]:
            policy, target, value = self.improve(batch)
            return {
                "action": policy.sample(self.random),
                "packed_policy_target": batch.positions.by_slot(target),
                "state_value": value,
            }

        return self.rollout(act, self.config.rollout)

    def improve(self, batch: Batch) -> tuple[Policy, Tensor, Tensor]:
        """The improved policy, its probabilities, and the expected action value under it."""
        alpha, beta = self.config.entropy_weight, self.config.kl_weight
        output = self.evaluate(batch)
        q_values = self.q_values(batch, output)
        policy = Policy((q_values + beta * output.logits) / (alpha + beta), batch.action_mask)
        probs = policy.probs()
        return policy, probs, (probs * q_values).sum(dim=1)

    def q_values(self, batch: Batch, output: Output) -> Tensor:
        """(N, actions). Those of illegal actions mean nothing."""
        if self.q_network is None:
            return output.extras["action_values"]
        own = self.evaluate(batch, self.q_network.train(self.network.training))
        mean = (output.policy.probs().detach() * own.logits).sum(dim=1, keepdim=True)
        return own.values[:, None] + _VALUE_PER_LOGIT * (own.logits - mean)

    def targets(self, trajectory: Trajectory) -> dict[str, Tensor]:
        values = trajectory.state_value
        returns = lambda_returns(
            trajectory.reward,
            self.config.discount * trajectory.discount,
            trajectory.truncated,
            self.next_values(trajectory, values, lambda last: self.improve(last)[2]),
            self.config.trace_decay,
        )
        return {"q_target": returns}

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        taken = self.q_values(batch, output).gather(1, batch.action[:, None]).squeeze(1)
        q_loss = mse_loss(taken, batch.q_target)
        # The paper has no value head. Ours is trained so that a checkpoint can be searched with.
        value_loss = mse_loss(output.values, batch.q_target)
        self.log("losses/q_loss", q_loss)
        with torch.no_grad():
            self.log("losses/entropy", output.policy.entropy().mean())
        return {
            "policy_loss": output.policy.cross_entropy(batch.policy_target).mean(),
            "weighted_q": self.config.value_weight * q_loss,
            "weighted_value": self.config.value_weight * value_loss,
        }

    def update(self, trajectory: Trajectory) -> None:
        self.train_epochs(trajectory, self.config.epochs, self.config.batch_size)

    def bytes_needed(self) -> int:
        size = self.config.rollout * self.config.games
        row = row_bytes(TRANSITION) + slot_count(self.rules) * torch.float32.itemsize
        learning = min(self.config.batch_size, size) * self._traced.training_bytes
        return super().bytes_needed() + size * row + learning
