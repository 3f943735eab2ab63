"""A network as a user would write one: two hidden layers over the observations."""

import math

from torch import Tensor, nn

from checkers_env import Rules


class PlainMlp(nn.Module):
    def __init__(self, rules: Rules, width: int) -> None:
        super().__init__()
        inputs = math.prod(rules.observation_shape)
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(width, rules.num_actions), nn.Linear(width, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(observations)
        return self.policy(hidden), self.value(hidden).tanh().squeeze(1)


def make_network(rules: Rules, width: int = 128) -> nn.Module:
    return PlainMlp(rules, width)
