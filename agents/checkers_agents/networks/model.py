"""The policy/value network."""

from typing import Any, Literal

import torch
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer
from torch import Tensor, nn

from checkers_agents.networks.bodies import BODIES
from checkers_agents.networks.inputs import Layout
from checkers_agents.settings import Settings
from checkers_env import Rules

MAX_WEIGHTS = 2**29
_SQUARES_IN_A_BLOCK = {"gated": 3, "mlp": 2, "conv": 18}  # its weights, over the width squared
WIN, DRAW, LOSS = range(3)
_EXPOSURE_GAIN = 4  # Adam moves each weight equally fast, and this one has further to go


class NetworkConfig(Settings):
    body: Literal["gated", "mlp", "conv"] = "mlp"
    """A residual MLP with gated units or with plain ones, or a convolutional ResNet."""
    width: int = Field(default=128, ge=8, le=8192)
    """Units, or channels, in each hidden layer."""
    blocks: int = Field(default=3, ge=0, le=64)
    """Residual blocks, of two layers each."""
    exposure: bool = False
    """Tell the network which hops let the other side capture. It helps most without a search."""
    wdl: bool = False
    """The value head gives the chances of a win, a draw and a loss, and not one number."""
    name: str | None = None
    """A Python file that defines make_network(rules, **options), in place of a built-in body."""
    options: dict[str, Any] = Field(default_factory=dict)
    """What make_network is given, as in --network.options.channels 32."""

    @model_serializer(mode="wrap")
    def _omit_unset(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A built-in network's header and config say nothing of a file."""
        unset = [key for key in ("name", "options") if not getattr(self, key)]
        return {key: value for key, value in dump(self).items() if key not in unset}


class Network(nn.Module):
    """From features to policy logits, one a slot, and a value for the mover."""

    def __init__(self, rules: Rules, config: NetworkConfig) -> None:
        super().__init__()
        width, squares = config.width, _SQUARES_IN_A_BLOCK[config.body]
        if (weights := squares * config.blocks * width**2) > MAX_WEIGHTS:
            raise ValueError(f"a network has at most {MAX_WEIGHTS:,} weights, not {weights:,}")
        self.rules, self.config = rules, config
        self.layout = Layout(rules, config.exposure)
        body = BODIES[config.body](self.layout, width, config.blocks, 3 if config.wdl else 1)
        self.stem = body.stem
        self.blocks = nn.ModuleList(body.blocks)
        self.neck, self.policy, self.value = body.neck, body.policy, body.value
        # One weight for all slots, so that what exposure means is learned once and not for each.
        self.exposure = nn.Parameter(torch.zeros(1)) if config.exposure else None

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (positions, slots), unmasked, and values (positions,) from -1 to 1."""
        logits, outlooks = self.heads(features)
        return logits, value_of(outlooks)

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The policy's logits and the value head's, which are three a position or one."""
        hidden = self.stem(features)
        for block in self.blocks:
            hidden = block(hidden)
        hidden = self.neck(hidden)
        logits = self.add_exposure(self.policy(hidden).float(), features)
        return logits, self.value(hidden).float()

    def add_exposure(self, logits: Tensor, features: Tensor) -> Tensor:
        if self.exposure is None:
            return logits
        return logits.addcmul(features[:, -logits.shape[1] :], _EXPOSURE_GAIN * self.exposure)


def value_of(outlooks: Tensor) -> Tensor:
    if outlooks.shape[1] == 1:
        return outlooks.tanh().squeeze(1)
    chances = outlooks.T.softmax(dim=0)  # a CPU is slow over many short rows
    return chances[WIN] - chances[LOSS]


def masked(logits: Tensor, legal: Tensor) -> Tensor:
    """Illegal slots get a logit whose probability is 0, but which is finite: 0 times it is 0."""
    return torch.where(legal, logits, -1e30)


def masked_log_softmax(logits: Tensor, legal: Tensor) -> Tensor:
    return masked(logits, legal).log_softmax(dim=-1)


def entropy(log_policy: Tensor) -> Tensor:
    # `exp` takes a slow path for the illegal slots, and `softmax` does not.
    return -(log_policy.softmax(dim=-1) * log_policy.clamp(min=-100)).sum(dim=-1)
