"""The layers of the built-in networks. Every residual block starts as the identity."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn

from checkers_agents.networks.encoding import add_table
from checkers_agents.networks.features import DRAW_FEATURES, PLANES, feature_count, slot_count
from checkers_env import Rules

_VALUE_CHANNELS = 8


class Shape(NamedTuple):
    rules: Rules
    exposure: bool
    exchanges: bool
    width: int
    blocks: int
    outcomes: int  # the value head's logits


class Body(NamedTuple):
    """Features pass through `stem`, the blocks and `neck`, and then through either head."""

    stem: nn.Module
    blocks: list[nn.Module]
    neck: nn.Module
    policy: nn.Module  # to (positions, slots)
    value: nn.Module  # to (positions, outcomes)


def _flat(shape: Shape, block: Callable[[int], nn.Module], neck: nn.Module) -> Body:
    width, blocks = shape.width, [block(shape.width) for _ in range(shape.blocks)]
    stem = nn.Linear(feature_count(shape.rules, shape.exposure, shape.exchanges), width)
    nn.init.normal_(stem.weight, std=0.2)  # only about twenty features are nonzero at once
    policy, value = nn.Linear(width, slot_count(shape.rules)), nn.Linear(width, shape.outcomes)
    return Body(stem, blocks, neck, _zeroed(policy), _zeroed(value))


def _conv(shape: Shape) -> Body:
    size, width, planes = shape.rules.size, shape.width, _Planes(shape)
    return Body(
        nn.Sequential(planes, nn.Conv2d(planes.count, width, 3, padding=1)),
        [_ConvBlock(shape.width) for _ in range(shape.blocks)],
        nn.ReLU(),
        nn.Sequential(_zeroed(nn.Conv2d(width, 4, 3, padding=1)), _PlayingSquares(shape)),
        nn.Sequential(
            nn.Conv2d(width, _VALUE_CHANNELS, 1),
            nn.LeakyReLU(),
            nn.Flatten(),
            _zeroed(nn.Linear(_VALUE_CHANNELS * size * size, shape.outcomes)),
        ),
    )


BODIES: dict[str, Callable[[Shape], Body]] = {
    "gated": lambda shape: _flat(shape, GatedBlock, _LayerNorm(shape.width)),
    "mlp": lambda shape: _flat(shape, _PlainBlock, nn.ReLU(inplace=True)),
    "conv": _conv,
}


def _layer_norm(hidden: Tensor, width: int) -> Tensor:
    """CUDA's autocast would copy it to float32 and back, though the sums are in float32 anyway."""
    with torch.autocast("cuda", enabled=False) if hidden.is_cuda else nullcontext():
        return nn.functional.layer_norm(hidden, (width,))


class _LayerNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, hidden: Tensor) -> Tensor:
        return _layer_norm(hidden, self.width)


class GatedBlock(nn.Module):
    """A residual block with a gated ReLU, so that one layer can detect conjunctions.

    This is the ReGLU of Shazeer, "GLU variants improve Transformer", 2020.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width, width)
        self.first = nn.Linear(width, width)
        self.second = _zeroed(nn.Linear(width, width, bias=False))

    def forward(self, hidden: Tensor) -> Tensor:
        normal = _layer_norm(hidden, self.gate.in_features)
        units = self.gate(normal).relu_() * self.first(normal)
        return torch.addmm(hidden, units, self.second.weight.T)


class _PlainBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, width)
        self.second = _zeroed(nn.Linear(width, width, bias=False))

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = hidden.relu_()
        return torch.addmm(hidden, self.first(hidden).relu_(), self.second.weight.T)


class _ConvBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = _zeroed(nn.Conv2d(width, width, 3, padding=1, bias=False))

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.second(self.first(hidden.relu()).relu_())


class _Planes(nn.Module):
    """Lays features out on the board. The last plane marks the playing squares."""

    cells: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.size, self.squares = shape.rules.size, len(shape.rules.geometry.squares)
        self.scalars = DRAW_FEATURES + (shape.exposure and shape.exchanges)
        self.count = PLANES + 4 * shape.exposure + self.scalars + 1
        add_table(self, "cells", _cells(shape.rules))

    def forward(self, features: Tensor) -> Tensor:
        positions, squares = features.shape[0], self.squares  # `len` would be a constant in a trace
        pieces, marks = PLANES * squares, PLANES * squares + self.scalars
        by_square = [
            features[:, :pieces].unflatten(1, (-1, squares)),
            features[:, marks:].unflatten(1, (self.count - PLANES - self.scalars - 1, squares)),
            features[:, pieces:marks, None].expand(-1, -1, squares),
            features.new_ones(positions, 1, squares),
        ]
        planes = features.new_zeros(positions, self.count, self.size**2)
        planes.index_copy_(2, self.cells, torch.cat(by_square, dim=1))
        planes = planes.unflatten(2, (self.size, self.size))
        return planes.contiguous(memory_format=torch.channels_last)


class _PlayingSquares(nn.Module):
    """From a plane for each direction to the policy's slots."""

    cells: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        add_table(self, "cells", _cells(shape.rules))

    def forward(self, planes: Tensor) -> Tensor:
        return planes.flatten(2).index_select(2, self.cells).flatten(1)


def _cells(rules: Rules) -> list[int]:
    """Each playing square's place on the board, counted row by row."""
    geometry = rules.geometry.canonical
    return [row * rules.size + column for row, column in map(geometry.cell, geometry.squares)]


def _zeroed(layer: nn.Linear | nn.Conv2d) -> nn.Linear | nn.Conv2d:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
