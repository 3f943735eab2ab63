"""A GRU with a learned initial state."""

import math

import torch
from torch import nn


class Recurrent(nn.Module):
    def __init__(self, rules, width=16):
        super().__init__()
        self.start = nn.Parameter(torch.randn(width))
        self.cell = nn.GRUCell(math.prod(rules.observation_shape), width)
        self.policy, self.value = nn.Linear(width, rules.num_actions), nn.Linear(width, 1)

    def initial_state(self, count):
        return self.start.expand(count, -1)

    def forward(self, observations, state):
        state = self.cell(observations.flatten(1), state)
        return 4 * self.policy(state), self.value(state).tanh().squeeze(1), {"state": state}


make_network = Recurrent
