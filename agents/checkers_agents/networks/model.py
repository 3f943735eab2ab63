"""The policy/value network."""

import torch
from pydantic import Field
from torch import Tensor, nn

from checkers_agents.networks.inputs import Layout, slot_count
from checkers_agents.settings import Settings
from checkers_env import Rules

MAX_WEIGHTS = 2**29
_EXPOSURE_GAIN = 4  # Adam moves each weight equally fast, and this one has further to go


class NetworkConfig(Settings):
    width: int = Field(default=128, ge=8, le=8192)
    """Units in each hidden layer."""
    blocks: int = Field(default=3, ge=0, le=64)
    """Residual blocks, of two layers each."""
    patterns: int = Field(default=0, ge=0, le=2**22)
    """Rows in the table of pattern embeddings; 0 for none."""
    exposure: bool = False
    """Tell the network which hops let the other side capture. It helps most without a search."""


class Network(nn.Module):
    """A residual MLP from `Inputs` to policy logits, one a slot, and a value for the mover."""

    def __init__(self, rules: Rules, config: NetworkConfig) -> None:
        super().__init__()
        width = config.width
        if (weights := width * (2 * config.blocks * width + config.patterns)) > MAX_WEIGHTS:
            raise ValueError(f"a network has at most {MAX_WEIGHTS:,} weights, not {weights:,}")
        self.rules, self.config = rules, config
        self.layout = Layout(rules, config.patterns > 0, config.exposure)
        self.stem = nn.Linear(self.layout.feature_count, width)
        self.patterns = (
            nn.EmbeddingBag(config.patterns, width, mode="sum") if config.patterns else None
        )
        self.blocks = nn.ModuleList(_Block(width) for _ in range(config.blocks))
        self.policy = nn.Linear(width, slot_count(rules))
        self.value = nn.Linear(width, 1)
        # One weight for all slots, so that what exposure means is learned once and not for each.
        self.exposure = nn.Parameter(torch.zeros(1)) if config.exposure else None
        nn.init.normal_(self.stem.weight, std=0.2)  # only about twenty features are ever lit
        for silent in (self.patterns, self.policy, self.value):
            for parameter in silent.parameters() if silent else ():
                nn.init.zeros_(parameter)

    def forward(self, features: Tensor, patterns: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (positions, slots), unmasked, and values (positions,) from -1 to 1."""
        hidden = self.stem(features)
        if self.patterns is not None:
            hidden += self.patterns(patterns % self.config.patterns)
        for block in self.blocks:
            hidden = block(hidden.relu_())
        hidden = hidden.relu_()
        logits = self.policy(hidden).float()
        if self.exposure is not None:
            logits = logits.addcmul(features[:, -logits.shape[1] :], _EXPOSURE_GAIN * self.exposure)
        return logits, self.value(hidden).float().tanh().squeeze(1)


class _Block(nn.Module):
    """Starts as the identity, which trains stably with no normalisation to pay for."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, width)
        self.second = nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.second.weight)

    def forward(self, hidden: Tensor) -> Tensor:
        return torch.addmm(hidden, self.first(hidden).relu_(), self.second.weight.T)


def masked(logits: Tensor, legal: Tensor) -> Tensor:
    """Illegal slots get a logit whose probability is 0, but which is finite: 0 times it is 0."""
    return torch.where(legal, logits, -1e30)


def masked_log_softmax(logits: Tensor, legal: Tensor) -> Tensor:
    return masked(logits, legal).log_softmax(dim=-1)


def entropy(log_policy: Tensor) -> Tensor:
    # `exp` takes a slow path for the illegal slots, and `softmax` does not.
    return -(log_policy.softmax(dim=-1) * log_policy.clamp(min=-100)).sum(dim=-1)
