"""A learner in a file of your own: REINFORCE with a baseline and an entropy bonus.

checkers train ppo --learner.name examples/reinforce.py --minutes 1
"""

import torch

from checkers_agents.learners.base import Learner, LearnerConfig, Report, Setup
from checkers_agents.learners.positions import play_slots
from checkers_agents.networks.model import entropy, masked_log_softmax


class ReinforceConfig(LearnerConfig):
    rollout: int = 8
    """Steps in each game for one gradient step."""
    entropy_weight: float = 0.02
    """The entropy bonus."""


class Reinforce(Learner):
    Config = ReinforceConfig

    def __init__(self, config: ReinforceConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        self.positions = self.new_positions((config.rollout + 1) * config.games)

    def iterate(self, progress: float) -> Report:
        rows, slots, returns = self.play()
        batch = self.positions.read(rows)
        logits, values = self.evaluate(batch)
        log_policy = masked_log_softmax(logits, batch.legal)
        chosen = log_policy.gather(1, slots[:, None]).squeeze(1)
        policy_loss = -(chosen * (returns - values).detach()).mean()
        value_loss = (values - returns).square().mean()
        bonus = self.config.entropy_weight * entropy(log_policy).mean()
        self.optimizer.follow_schedule(progress)
        self.optimizer.step(policy_loss + value_loss - bonus)
        return Report(
            len(rows), len(rows) + len(self.env), {"losses/value_loss": value_loss.item()}
        )

    @torch.no_grad()
    def play(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The rows of a rollout's positions, the slots played in them, and the movers' returns."""
        rows, slots, transitions = [], [], []
        for step in range(self.config.rollout + 1):
            rows.append(self.positions.record(self.env, step * len(self.env)))
            batch = self.positions.read(rows[-1])
            logits, values = self.evaluate(batch)
            if step < self.config.rollout:  # the last position is needed only for its value
                slots.append(self.sample_slots(masked_log_softmax(logits, batch.legal)))
                transitions.append(play_slots(self.env, self.hardware, slots[-1]))
        returns = [values]
        for reward, carry in reversed(transitions):
            returns.insert(0, reward + carry * returns[0])
        return torch.cat(rows[:-1]), torch.cat(slots), torch.cat(returns[:-1])
