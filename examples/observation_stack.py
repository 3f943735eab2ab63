"""A network with memory: an MLP that also sees its player's last few observations.

checkers train ppo --network.name examples/observation_stack.py --network.options.past 3
checkers match runs/ppo:network=examples/observation_stack.py random
"""

import math

import torch
from torch import Tensor, nn

from checkers_env import Rules


class ObservationStack(nn.Module):
    def __init__(self, rules: Rules, past: int = 3, width: int = 128) -> None:
        super().__init__()
        self.past_shape = (past, *rules.observation_shape)
        inputs = (past + 1) * math.prod(rules.observation_shape)
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(width, rules.num_actions), nn.Linear(width, 1)

    def initial_state(self, count: int) -> Tensor:
        """Empty boards. Observations hold only 0 and 1, so a byte for each cell is enough."""
        return torch.zeros(count, *self.past_shape, dtype=torch.uint8)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor, dict]:
        stack = torch.cat([observations[:, None], state], dim=1)  # the newest first
        hidden = self.body(stack)
        return self.policy(hidden), self.value(hidden).tanh().squeeze(1), {"state": stack[:, :-1]}


def make_network(rules: Rules, **options: int) -> nn.Module:
    return ObservationStack(rules, **options)
