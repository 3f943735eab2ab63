"""An auxiliary loss: the network also predicts the lead in material after the move that is played.

One file can be both the network and the learner. material_loss.toml is its ablation.

    checkers train quick --network.name examples/material_loss.py \\
        --learner.name examples/material_loss.py
    checkers benchmark examples/material_loss.toml
"""

import math

from torch import Tensor, nn
from torch.nn.functional import mse_loss

from checkers_agents.learners import AlphaZero, Batch, Output
from checkers_env import Rules


class MaterialNetwork(nn.Module):
    def __init__(self, rules: Rules, width: int = 128) -> None:
        super().__init__()
        inputs = math.prod(rules.observation_shape)
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.policy = nn.Linear(width, rules.num_actions)
        self.value, self.material = nn.Linear(width, 1), nn.Linear(width, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        hidden = self.body(observations)
        extras = {"material": self.material(hidden).squeeze(1)}
        return self.policy(hidden), self.value(hidden).tanh().squeeze(1), extras


def make_network(rules: Rules, **options: int) -> nn.Module:
    return MaterialNetwork(rules, **options)


def material_of(observations: Tensor) -> Tensor:
    """The mover's lead in men. A king counts as one and a half."""
    men, kings, their_men, their_kings = observations[..., :4].sum(dim=(1, 2)).unbind(dim=1)
    return men - their_men + 1.5 * (kings - their_kings)


class WithMaterial(AlphaZero):
    class Config(AlphaZero.Config):
        material_weight: float = 0.1
        """The auxiliary loss's weight."""

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        terms = super().loss(batch, output)
        # The next position is seen by its own mover. The sign of `discount` converts it back.
        lead = batch.discount * material_of(batch.next.observation)
        error = mse_loss(output.extras["material"], lead, reduction="none") * ~batch.terminated
        terms["material"] = self.config.material_weight * error.mean()
        return terms
