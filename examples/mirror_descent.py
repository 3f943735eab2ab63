"""Magnetic mirror descent (Sokota et al., 2023), in its deep form: PPO with two reverse KL terms.

checkers train ppo --learner.name examples/mirror_descent.py
"""

import copy

from torch import Tensor

from checkers_agents.learners import PPO, Batch, Output, Setup, Trajectory


class MagneticMirrorDescent(PPO):
    class Config(PPO.Config):
        entropy_weight: float = 0.0
        """The magnet takes the place of PPO's entropy bonus."""
        magnet_weight: float = 0.05
        """Alpha: the weight of the KL divergence from the magnet, which is the uniform policy."""
        proximal_weight: float = 0.1
        """One over eta: the weight of the KL divergence from the previous iteration's policy."""

    def __init__(self, config: Config, setup: Setup) -> None:
        super().__init__(config, setup)
        self.previous = copy.deepcopy(self.network).requires_grad_(False).eval()

    def update(self, trajectory: Trajectory) -> None:
        self.previous.load_state_dict(self.network.state_dict())
        super().update(trajectory)

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        probs, entropy = output.policy.probs(), output.policy.entropy()
        to_magnet = batch.action_mask.sum(dim=1).log() - entropy
        to_previous = self.evaluate(batch, self.previous).policy.cross_entropy(probs) - entropy
        return super().loss(batch, output) | {
            "magnet": self.config.magnet_weight * to_magnet.mean(),
            "proximal": self.config.proximal_weight * to_previous.mean(),
        }
