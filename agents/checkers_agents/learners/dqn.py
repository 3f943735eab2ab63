"""Self-play Double DQN (van Hasselt et al., 2016), with n-step returns and a duelling head.

The network's value is the best action's, and its logits say how far the others fall short. So any
policy/value network will do, and its checkpoint plays greedily as a raw policy.
"""

import copy

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from checkers_agents.learners.base import Learner, Setup
from checkers_agents.learners.buffers import row_bytes
from checkers_agents.learners.configs import DQNConfig
from checkers_agents.learners.returns import bootstraps, lambda_returns
from checkers_agents.learners.trajectory import TRANSITION, Batch, Trajectory
from checkers_agents.networks.evaluator import inference
from checkers_agents.networks.model import Output
from checkers_agents.networks.network import Network
from checkers_env import Agent

_VALUE_PER_LOGIT = 0.1


class DQN(Learner):
    """Its batches have `q_target`, which `q_targets` makes afresh for each."""

    Config = DQNConfig
    config: DQNConfig
    graphable = True
    transient = ("_epsilon",)

    def __init__(self, config: DQNConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        steps = config.window * config.rollout
        self.replay = self.Replay(self.rules, self.hardware, steps, config.games)
        self.target_network = copy.deepcopy(self.network).requires_grad_(False).eval()
        # A tensor, so that a CUDA graph of the rollout follows it.
        self._epsilon = torch.zeros((), device=self.hardware.network_device)

    def collect(self) -> Trajectory:
        config = self.config
        epsilon = config.first_epsilon + self.progress * (
            config.last_epsilon - config.first_epsilon
        )
        self.log("epsilon", self._epsilon.fill_(epsilon))

        def act(batch: Batch) -> dict[str, Tensor]:
            policy = self.evaluate(batch).policy
            at_random = policy.sample(self.random, uniform=True)
            draws = torch.rand(len(batch), generator=self.random, device=at_random.device)
            return {"action": torch.where(draws < self._epsilon, at_random, policy.mode())}

        return self._graphed_rollout(act, config.rollout)

    def past_player(self, network: Network) -> Agent:
        """Greedy, since its logits are no policy to sample."""
        return self.agent_for(network, sims=self._opponents.past_sims)

    def q_targets(self, steps: Batch) -> Tensor:
        """The n-step return of each sequence in (n_steps, batch) transitions."""
        stop = bootstraps(steps.ended).byte().argmax(dim=0)  # the first, in each sequence
        last = steps[stop, torch.arange(len(stop), device=stop.device)]
        # A game's end has no action to value, and its discount is 0, so any position will do there.
        position = torch.where(last.terminated[:, None], last.position, last.next_position)
        ahead = last.with_columns({"position": position})
        best = self.evaluate(ahead).policy.mode()
        values = self.q_values(self.evaluate(ahead, self.target_network), best)
        discounts = self.config.discount * steps.discount
        next_values = values.expand_as(discounts)  # with lambda 1, only the last one counts
        return lambda_returns(steps.reward, discounts, steps.truncated, next_values, 1)[0]

    def q_values(self, output: Output, action: Tensor) -> Tensor:
        return output.values + _VALUE_PER_LOGIT * output.policy.log_ratio_to_mode(action)

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        q_values = self.q_values(output, batch.action)
        self.log("losses/q_values", q_values.mean())
        return {"td_loss": mse_loss(q_values, batch.q_target)}

    def update(self, trajectory: Trajectory) -> None:
        config = self.config
        self.replay.add(trajectory)
        if self.replay.steps < config.n_steps:
            return
        for _ in range(self.replay.updates_due(trajectory, config.reuse, config.batch_size)):
            steps = self.replay.sequences(config.batch_size, config.n_steps, self.random)
            batch = steps[0]
            if "q_target" not in batch.columns:  # a subclass's `targets` may have given one
                with inference(self.network):
                    batch.q_target = self.q_targets(steps)
            self.gradient_step(batch)
        self._move_target()

    @torch.no_grad()
    def _move_target(self) -> None:
        target, online = self.target_network, self.network
        for own, other in zip(target.parameters(), online.parameters(), strict=True):
            own.lerp_(other, self.config.target_rate)
        for buffer, current in zip(target.buffers(), online.buffers(), strict=True):
            buffer.copy_(current)

    def bytes_needed(self) -> int:
        config = self.config
        replay = config.window * config.rollout * config.games * row_bytes(TRANSITION)
        return super().bytes_needed() + replay + config.batch_size * self._traced.training_bytes
