"""A packed gated network in int8, which AVX2 and AVX-512 VNNI multiply faster than floats.

Self-play searches with this copy, and learning updates the original. Each position's activations
and each unit's weights have a scale of their own, so nothing needs calibrating. The answers agree
with the original's to about two digits.

The hidden layers work on a tile of positions, one in each vector lane, so no sum crosses lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from checkers_agents.networks.compiled import PANEL, linear, panels_of
from checkers_agents.networks.int8_products import (
    LARGEST,
    apply_layer,
    level_type,
    pack_layers,
    store_rounded,
)
from checkers_agents.networks.packed import EPSILON, Layer, Outputs, PackedNetwork, finish_row
from checkers_agents.networks.vectors import (
    WORDS,
    add,
    aligned,
    divide,
    load,
    maximum,
    multiply,
    multiply_add,
    relu,
    splat,
    square_root,
    store,
    subtract,
    transpose,
)
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined, kernel, outlined
from checkers_env.engine.records import Array

TILE = WORDS  # positions


class Int8Weights(NamedTuple):
    stem: Array  # in float32, since it skips the features that are zero
    matrices: Array
    terms: Array
    width: int
    blocks: int
    exposure_logit: float


class Tile(NamedTuple):
    """What one thread writes. The flat arrays hold a vector for each unit."""

    nonzero: Array
    stem_rows: Array
    hidden: Array
    levels: Array
    gates: Array
    units: Array
    heads: Array
    head_rows: Array


class QuantizedNetwork(PackedNetwork):
    def _pack(self, layers: list[Layer], exposure_logit: float) -> None:
        if (body := self.network.config.body) != "gated":  # `forward` would read past its weights
            raise ValueError(f"only a gated network runs in int8, and this one's body is {body}")
        (stem, *blocks, heads), width = layers, self.network.config.width
        parts = [  # a block's gates and values become two layers
            (weights[first : first + width], biases[first : first + width])
            for weights, biases in blocks
            for first in range(0, len(biases), width)
        ]
        self.weights = Int8Weights(
            aligned(panels_of(*stem), np.float32),
            *pack_layers([*parts, heads]),
            width,
            len(blocks) // 2,
            exposure_logit,
        )
        self.feature_count, self._head_count = stem[0].shape[1], len(heads[1])

    def _forward(self, features: Array, outputs: Outputs) -> None:
        forward(self.weights, self.new_tile(), features, outputs)

    def new_tile(self) -> Tile:
        def room(units: int, kind: Any = np.float32, multiple: int = WORDS) -> Array:
            return aligned(np.zeros(TILE * (units + -units % multiple), kind), kind)

        width = self.weights.width
        return Tile(
            nonzero=np.empty((TILE, self.feature_count + 1), np.uint32),
            stem_rows=room(width, multiple=PANEL).reshape(TILE, -1),
            hidden=room(width),
            levels=room(width, level_type()),
            gates=room(width),
            units=room(width),
            heads=room(self._head_count),
            head_rows=room(self._head_count).reshape(TILE, -1),
        )


@kernel
def forward(weights: Int8Weights, tile: Tile, features: Array, outputs: Outputs) -> None:
    for first in range(0, len(features), TILE):
        rows = features[first : first + TILE]
        linear(weights.stem, 0, rows, tile.nonzero, tile.stem_rows)
        for unit in range(0, len(tile.hidden) // TILE, WORDS):
            transpose(tile.stem_rows, unit, tile.stem_rows.shape[1], tile.hidden, unit * TILE, TILE)
        _apply_layers(weights, tile)
        for unit in range(0, tile.head_rows.shape[1], WORDS):
            transpose(tile.heads, unit * TILE, TILE, tile.head_rows, unit, tile.head_rows.shape[1])
        for row in range(len(rows)):
            finish_row(first + row, features, tile.head_rows[row], weights.exposure_logit, outputs)


@inlined
def _apply_layers(weights: Int8Weights, tile: Tile) -> None:
    """From `hidden` to `heads`."""
    matrices, terms, at = weights.matrices, weights.terms, widened(0)
    hidden, levels, gates, units = tile.hidden, tile.levels, tile.gates, tile.units
    for _ in range(weights.blocks):
        scales = _normalize(hidden, weights.width, levels)
        at = apply_layer(matrices, terms, at, levels, scales, gates)
        at = apply_layer(matrices, terms, at, levels, scales, units)
        for unit in range(0, len(units), TILE):
            store(units, unit, multiply(relu(load(gates, unit)), load(units, unit)))
        scales = _quantize(units, splat(np.float32(0)), levels)
        at = apply_layer(matrices, terms, at, levels, scales, units)
        for unit in range(0, len(units), TILE):
            store(hidden, unit, add(load(hidden, unit), load(units, unit)))
    apply_layer(matrices, terms, at, levels, _normalize(hidden, weights.width, levels), tile.heads)


@outlined
def _normalize(hidden: Array, width: int, levels: Array) -> Any:
    """Quantize the layer norm of `hidden`, and return each position's scale."""
    sums = squares = splat(np.float32(0))
    for unit in range(0, len(hidden), TILE):  # the padding is zero
        part = load(hidden, unit)
        sums, squares = add(sums, part), multiply_add(squares, part, part)
    share = splat(np.float32(1 / width))
    mean = multiply(sums, share)
    variance = relu(subtract(multiply(squares, share), multiply(mean, mean)))
    deviation = square_root(add(variance, splat(np.float32(EPSILON))))
    return divide(_quantize(hidden, mean, levels), deviation)


@outlined
def _quantize(numbers: Array, centre: Any, levels: Array) -> Any:
    """Write `numbers - centre` as multiples of a scale for each position, and return those."""
    above = below = splat(np.float32(1e-20))
    for unit in range(0, len(numbers), TILE):
        part = load(numbers, unit)
        above = maximum(above, subtract(part, centre))
        below = maximum(below, subtract(centre, part))
    factor = divide(splat(np.float32(LARGEST)), maximum(above, below))
    for unit in range(0, len(numbers), 4 * TILE):
        store_rounded(
            levels,
            unit,
            multiply(subtract(load(numbers, unit), centre), factor),
            multiply(subtract(load(numbers, unit + TILE), centre), factor),
            multiply(subtract(load(numbers, unit + 2 * TILE), centre), factor),
            multiply(subtract(load(numbers, unit + 3 * TILE), centre), factor),
        )
    return divide(splat(np.float32(1)), factor)
