"""The shapes that a network can have. Every residual block starts as the identity."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from checkers_agents.networks.inputs import DRAW_FEATURES, PLANES, Layout, slot_count

_VALUE_CHANNELS = 8


class Body(NamedTuple):
    """Features pass through `stem`, the blocks and `neck`, and then through either head."""

    stem: nn.Module
    blocks: list[nn.Module]
    neck: nn.Module
    policy: nn.Module  # to (positions, slots)
    value: nn.Module  # to (positions, outcomes)


def _gated(layout: Layout, width: int, blocks: int, outcomes: int) -> Body:
    layers: list[nn.Module] = [_GatedBlock(width) for _ in range(blocks)]
    return _flat(layout, width, outcomes, layers, nn.LayerNorm(width, elementwise_affine=False))


def _mlp(layout: Layout, width: int, blocks: int, outcomes: int) -> Body:
    layers: list[nn.Module] = [_PlainBlock(width) for _ in range(blocks)]
    return _flat(layout, width, outcomes, layers, nn.ReLU(inplace=True))


def _flat(
    layout: Layout, width: int, outcomes: int, blocks: list[nn.Module], neck: nn.Module
) -> Body:
    stem = nn.Linear(layout.feature_count, width)
    nn.init.normal_(stem.weight, std=0.2)  # only about twenty features are ever lit
    policy, value = nn.Linear(width, slot_count(layout.rules)), nn.Linear(width, outcomes)
    return Body(stem, blocks, neck, _silent(policy), _silent(value))


def _conv(layout: Layout, width: int, blocks: int, outcomes: int) -> Body:
    size, planes = layout.rules.size, _Planes(layout)
    return Body(
        nn.Sequential(planes, nn.Conv2d(planes.count, width, 3, padding=1)),
        [_ConvBlock(width) for _ in range(blocks)],
        nn.ReLU(),
        nn.Sequential(_silent(nn.Conv2d(width, 4, 3, padding=1)), _PlayingSquares(layout)),
        nn.Sequential(
            nn.Conv2d(width, _VALUE_CHANNELS, 1),
            nn.LeakyReLU(),
            nn.Flatten(),
            _silent(nn.Linear(_VALUE_CHANNELS * size * size, outcomes)),
        ),
    )


BODIES: dict[str, Callable[[Layout, int, int, int], Body]] = {
    "gated": _gated,
    "mlp": _mlp,
    "conv": _conv,
}


class _GatedBlock(nn.Module):
    """Each unit is a product of two sums, so one layer can say "this and that".

    Shazeer, "GLU variants improve Transformer", 2020, calls it ReGLU.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width, width)
        self.first = nn.Linear(width, width)
        self.second = _silent(nn.Linear(width, width, bias=False))

    def forward(self, hidden: Tensor) -> Tensor:
        normal = nn.functional.layer_norm(hidden, hidden.shape[1:])
        units = self.gate(normal).relu_() * self.first(normal)
        return torch.addmm(hidden, units, self.second.weight.T)


class _PlainBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, width)
        self.second = _silent(nn.Linear(width, width, bias=False))

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = hidden.relu_()
        return torch.addmm(hidden, self.first(hidden).relu_(), self.second.weight.T)


class _ConvBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = _silent(nn.Conv2d(width, width, 3, padding=1, bias=False))

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.second(self.first(hidden.relu()).relu_())


class _Planes(nn.Module):
    """Lays features out on the board. The last plane marks the playing squares."""

    cells: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.size = layout.rules.size
        self.count = PLANES + 4 * layout.exposure + DRAW_FEATURES + 1
        self.register_buffer("cells", _cells(layout), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        positions, squares = len(features), len(self.cells)
        pieces, draws = PLANES * squares, PLANES * squares + DRAW_FEATURES
        by_square = [
            features[:, :pieces].unflatten(1, (-1, squares)),
            features[:, draws:].unflatten(1, (self.count - PLANES - DRAW_FEATURES - 1, squares)),
            features[:, pieces:draws, None].expand(-1, -1, squares),
            features.new_ones(positions, 1, squares),
        ]
        planes = features.new_zeros(positions, self.count, self.size**2)
        planes.index_copy_(2, self.cells, torch.cat(by_square, dim=1))
        planes = planes.unflatten(2, (self.size, self.size))
        return planes.contiguous(memory_format=torch.channels_last)


class _PlayingSquares(nn.Module):
    """From a plane for each direction to the policy's slots."""

    cells: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.register_buffer("cells", _cells(layout), persistent=False)

    def forward(self, planes: Tensor) -> Tensor:
        return planes.flatten(2).index_select(2, self.cells).flatten(1)


def _cells(layout: Layout) -> Tensor:
    """Each playing square's place on the board, counted row by row."""
    rules = layout.rules
    places = range(rules.size**2)
    cells = [cell for cell in places if rules.geometry.square_at(*divmod(cell, rules.size))]
    return torch.tensor(cells, device="cpu")  # real even where a checkpoint is only being sized


def _silent(layer: nn.Linear | nn.Conv2d) -> nn.Linear | nn.Conv2d:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
