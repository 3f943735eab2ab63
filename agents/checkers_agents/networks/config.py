"""The settings of a network. Reading them imports neither torch nor Numba.

A field's docstring is its text in `checkers train --help`.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from checkers_agents.runtime.settings import Settings

_RESIDUAL_KEYS = ("blocks", "exposure", "exchanges", "wdl", "action_values", "dynamics_blocks")
_NNUE_KEYS = ("patterns", "head_widths", "buckets")
BUILT_IN_KEYS = ("body", "width", *_RESIDUAL_KEYS, *_NNUE_KEYS)
_HeadWidth = Annotated[int, Field(ge=16, le=256)]
_Side = Annotated[int, Field(ge=2, le=10)]


class NetworkConfig(Settings):
    """The network's architecture."""

    name: str | None = None
    """A Python file whose `make_network(rules, **options)` replaces the built-in network."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for make_network, such as --network.options.channels 32."""
    body: Literal["gated", "mlp", "conv", "nnue"] = "mlp"
    """A residual MLP with gated units, a plain residual MLP, a convolutional ResNet, or an NNUE."""
    width: int = Field(default=128, ge=8, le=8192)
    """The number of units or channels per hidden layer. In an NNUE, the size of an accumulator."""
    blocks: int = Field(default=3, ge=0, le=64)
    """The number of residual blocks. Each has two layers."""
    exposure: bool = False
    """Add an input that marks each legal action after which the opponent can capture."""
    exchanges: bool = False
    """Make the exposure input also count the pieces that the exchange wins or loses."""
    wdl: bool = False
    """Make the value head predict the probabilities of a win, a draw and a loss."""
    action_values: bool = False
    """Add a head for the Q-value of each action, which KLENT trains."""
    dynamics_blocks: int = Field(default=0, ge=0, le=64)
    """The number of gated blocks in MuZero's dynamics model. With 0 there is no such model."""
    patterns: tuple[_Side, _Side] | tuple[()] = ()
    """The rows and columns of a window, such as 4 4. The arrangement of men in each such window
    of the board becomes a further input."""
    head_widths: tuple[_HeadWidth, _HeadWidth] = (16, 32)
    """The number of units in each of the two layers after the accumulators."""
    buckets: int = Field(default=4, ge=1, le=64)
    """The number of copies of those two layers. The number of pieces on the board selects one."""

    @property
    def unused_keys(self) -> tuple[str, ...]:
        """The keys of the built-in networks that this network does not have."""
        if self.name:
            return BUILT_IN_KEYS
        return _RESIDUAL_KEYS if self.body == "nnue" else _NNUE_KEYS

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        for key in self.unused_keys:
            if key in self.model_fields_set:
                raise ValueError(
                    f"{key} is for the built-in networks; did you mean network.options.{key}?"
                    if self.name
                    else f"{key} does not apply to the body {self.body}"
                )
        if self.dynamics_blocks and self.body == "conv":
            raise ValueError("dynamics_blocks does not apply to the body conv")
        return self

    @model_serializer(mode="wrap")
    def _omit_idle_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        idle = self.unused_keys
        idle += () if self.name else ("name",) + ("options",) * (not self.options)
        return {key: value for key, value in dump(self).items() if key not in idle}
