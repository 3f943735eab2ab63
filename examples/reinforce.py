"""A learner written from scratch: REINFORCE with a baseline and an entropy bonus.

checkers train ppo --learner.name examples/reinforce.py --minutes 1
"""

from torch import Tensor
from torch.nn.functional import mse_loss

from checkers_agents.learners import (
    Batch,
    Learner,
    LearnerConfig,
    Output,
    Trajectory,
    lambda_returns,
)


class ReinforceConfig(LearnerConfig):
    rollout: int = 8
    """Decisions per game between two gradient steps."""
    entropy_weight: float = 0.02
    """The weight of the entropy bonus."""


class Reinforce(Learner):
    Config = ReinforceConfig

    def collect(self) -> Trajectory:
        def act(batch: Batch) -> dict[str, Tensor]:
            output = self.evaluate(batch)
            return {"action": output.policy.sample(self.random), "baseline": output.values}

        return self.rollout(act, self.config.rollout)

    def targets(self, trajectory: Trajectory) -> dict[str, Tensor]:
        next_values = self.next_values(trajectory, trajectory.baseline)
        returns = lambda_returns(
            trajectory.reward, trajectory.discount, trajectory.truncated, next_values, trace_decay=1
        )
        return {"returns": returns}

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        advantage = batch.returns - batch.baseline
        return {
            "policy_loss": -(output.policy.log_prob(batch.action) * advantage).mean(),
            "value_loss": mse_loss(output.values, batch.returns),
            "entropy_bonus": -self.config.entropy_weight * output.policy.entropy().mean(),
        }
