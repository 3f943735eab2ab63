"""A packed gated network in int8, which AVX2 and AVX-512 VNNI multiply faster than floats.

Self-play searches with this copy, and learning updates the original. Each position's activations
and each unit's weights have a scale of their own, so nothing needs calibrating. The answers agree
with the original's to about two digits.
"""

import numpy as np
from numba import njit

from checkers_agents.networks.int8_products import Int8Matrix, new_quantized
from checkers_agents.networks.packed import EPSILON, Layer, Outputs, PackedNetwork, finish_row
from checkers_env.engine.compiling import float_kernel
from checkers_env.engine.records import Array

_LARGEST = np.float32(127)
_EPSILON = np.float32(EPSILON)

_Product = tuple[Array, Array, Array]  # int32 sums (rows, units), and each unit's scale and bias


class _Int8Layer:
    def __init__(self, weights: Array, biases: Array) -> None:
        self._scales, self._biases = np.abs(weights).max(axis=1).clip(min=1e-12) / _LARGEST, biases
        self._weights = Int8Matrix(np.rint(weights.T / self._scales).astype(np.int8))

    def times(self, quantized: Array) -> _Product:
        return self._weights.times(quantized), self._scales, self._biases


class QuantizedNetwork(PackedNetwork):
    def _pack(self, layers: list[Layer], exposure_logit: float) -> None:
        (weights, biases), *others = layers
        self._stem, self._exposure = (weights.T.copy(), biases), exposure_logit
        *self._blocks, self._heads = (_Int8Layer(*layer) for layer in others)

    def _forward(self, features: Array, outputs: Outputs) -> None:
        hidden = np.empty((len(features), self.network.config.width), np.float32)
        quantized, scales = new_quantized(*hidden.shape), np.empty(len(hidden), np.float32)
        _apply_stem(features, *self._stem, hidden)
        for first, second in zip(self._blocks[::2], self._blocks[1::2], strict=True):
            _normalize(hidden, quantized, scales)
            _gate(*first.times(quantized), quantized, scales)
            _accumulate(*second.times(quantized), scales, hidden)
        _normalize(hidden, quantized, scales)
        _finish(self._heads.times(quantized), scales, features, self._exposure, outputs)


@float_kernel
def _apply_stem(features: Array, weights: Array, biases: Array, hidden: Array) -> None:
    """The first layer, exactly. Most features are zero, and are skipped."""
    nonzero = np.empty(features.shape[1] + 1, np.uint32)
    for row in range(len(features)):
        count = 0
        for feature in range(features.shape[1]):  # with no branch to mispredict
            nonzero[count] = feature
            count += features[row, feature] != 0
        total = hidden[row]
        for unit in range(len(total)):
            total[unit] = biases[unit]
        for feature in nonzero[:count]:
            value, column = features[row, feature], weights[feature]
            for unit in range(len(total)):
                total[unit] += value * column[unit]


@float_kernel
def _normalize(hidden: Array, quantized: Array, scales: Array) -> None:
    width = hidden.shape[1]
    centred = np.empty(width, np.float32)
    for row in range(len(hidden)):
        total = squares = np.float32(0)
        for unit in range(width):
            total += hidden[row, unit]
        mean = total / np.float32(width)
        for unit in range(width):
            centred[unit] = hidden[row, unit] - mean
            squares += centred[unit] * centred[unit]
        scale = _round(centred, quantized[row])
        scales[row] = scale / np.sqrt(squares / np.float32(width) + _EPSILON)


@float_kernel
def _gate(sums: Array, unit_scales: Array, biases: Array, quantized: Array, scales: Array) -> None:
    """`sums` holds the gates and then the values that they let through."""
    width = len(unit_scales) // 2
    both, units = np.empty(2 * width, np.float32), np.empty(width, np.float32)
    gates, values = both[:width], both[width:]
    for row in range(len(sums)):
        scale = scales[row]
        for unit in range(len(both)):
            both[unit] = np.float32(sums[row, unit]) * scale * unit_scales[unit] + biases[unit]
        for unit in range(width):
            units[unit] = max(gates[unit], np.float32(0)) * values[unit]
        scales[row] = _round(units, quantized[row])


@float_kernel
def _accumulate(sums: Array, unit_scales: Array, biases: Array, scales: Array, out: Array) -> None:
    for row in range(len(sums)):
        scale = scales[row]
        for unit in range(out.shape[1]):
            out[row, unit] += np.float32(sums[row, unit]) * scale * unit_scales[unit] + biases[unit]


@float_kernel
def _finish(
    product: _Product, scales: Array, features: Array, exposure: float, outputs: Outputs
) -> None:
    sums, unit_scales, biases = product
    heads = np.empty(len(biases), np.float32)
    for row in range(len(sums)):
        scale = scales[row]
        for unit in range(len(heads)):
            heads[unit] = np.float32(sums[row, unit]) * scale * unit_scales[unit] + biases[unit]
        finish_row(row, features, heads, exposure, outputs)


@njit(inline="always")
def _round(numbers: Array, quantized: Array) -> np.float32:
    """Write `numbers` as multiples of a scale, and return that scale."""
    bits, top = numbers.view(np.int32), np.int32(1 << 23)
    for unit in range(len(bits)):  # magnitudes order as their bits do, and this loop vectorizes
        top = max(top, np.int32(bits[unit] & 0x7FFFFFFF))
    scale = np.int32(top).view(np.float32) / _LARGEST + np.float32(1e-30)
    factor = np.float32(1) / scale
    for unit in range(len(numbers)):
        quantized[unit] = np.int32(np.rint(numbers[unit] * factor))
    return scale
