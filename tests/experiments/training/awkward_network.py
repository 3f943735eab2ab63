"""A user's network with all that can go wrong: modes, buffers, ties, frozen and lazy layers."""

import torch
from torch import nn


class Awkward(nn.Module):
    def __init__(self, rules, channels):
        super().__init__()
        self.stem = nn.Conv2d(8, channels, 3, padding=1).to(memory_format=torch.channels_last)
        self.input_norm = nn.BatchNorm2d(8)
        self.norm, self.dropout = nn.BatchNorm2d(channels), nn.Dropout(0.2)
        self.narrow, self.wide = nn.LazyLinear(8), nn.Linear(8, 24)
        self.frozen = nn.Linear(24, 24).requires_grad_(False)
        self.tied, self.again = nn.Linear(24, 24), nn.Linear(24, 24)
        self.again.weight = self.tied.weight
        self.policy, self.value = nn.Linear(24, rules.num_actions), nn.Linear(24, 1)
        self.spare = nn.Linear(24, 2)
        self.register_buffer("mask", torch.tensor([0, -torch.inf]))

    def forward(self, observations):
        assert observations.dtype == torch.float32
        assert not self.training or torch.is_grad_enabled(), "it plays in training mode"
        planes = self.input_norm(observations.permute(0, 3, 1, 2))
        hidden = self.norm(self.stem(planes)).relu().flatten(1)
        for layer in (self.narrow, self.wide, self.frozen, self.tied, self.again):
            hidden = layer(self.dropout(hidden)).tanh()
        self.last_hidden = hidden
        return self.policy(hidden), self.value(hidden).tanh()[:, 0], {"spare": self.spare(hidden)}


def make_network(rules, channels=2):
    return Awkward(rules, channels)
