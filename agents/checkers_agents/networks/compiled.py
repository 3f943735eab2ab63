"""The forward pass of the gated and MLP networks as a kernel, which a compiled search can call.

A call into torch costs more than such a network's arithmetic for a few positions. This takes the
same float32 weights, and no position's answer depends on the others or on the CPU's vectors.
"""

import math
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch

from checkers_agents.networks.features import feature_count, slot_count, write_features
from checkers_agents.networks.model import LOSS, WIN
from checkers_agents.networks.network import EXPOSURE_GAIN, BuiltInNetwork, NetworkConfig
from checkers_agents.networks.vectors import (
    WORDS,
    add,
    aligned,
    load,
    multiply_add,
    splat,
    store,
    sum_of_lanes,
)
from checkers_env import Rules
from checkers_env.engine.compiling import inlined, kernel, outlined
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

_EPSILON = 1e-5  # as in torch's layer norm
_PANEL = 2 * WORDS  # units; every width is padded with zeros to a multiple of this
_TILE = 4  # rows


class Layers(NamedTuple):
    """A copy of a network's weights, which threads share."""

    weights: Array  # layer after layer, each as (panel, input and then bias, unit)
    is_gated: bool
    blocks: int
    width: int
    inputs: int
    has_wdl: bool
    exposure_logit: float


class Activations(NamedTuple):
    """What one thread writes, with a row for each position."""

    values: Array
    lit: Array  # a layer's inputs that are not zero, and at the end their number
    features: Array
    hidden: Array
    normal: Array
    gates: Array
    units: Array
    logits: Array  # by slot
    value_logits: Array


def can_compile(evaluator: Any) -> bool:
    """Not a convolutional network, whose time goes on arithmetic, nor one that a user altered."""
    if type(evaluator) is not BuiltInNetwork or evaluator.config.body == "conv":
        return False
    expected = _usual_structure(evaluator.rules, evaluator.config.model_dump_json())
    plain = all(w.is_cpu and w.dtype == torch.float32 for w in evaluator.parameters())
    return plain and _structure(evaluator) == expected


@cache
def _usual_structure(rules: Rules, config: str) -> list[Any]:
    with torch.device("meta"):
        return _structure(BuiltInNetwork(rules, NetworkConfig.model_validate_json(config)))


def _structure(network: BuiltInNetwork) -> list[Any]:
    layers = [(type(m), len(m._forward_hooks | m._forward_pre_hooks)) for m in network.modules()]
    return [*layers, *(weight.shape for weight in network.parameters())]


_packed: WeakKeyDictionary[BuiltInNetwork, tuple[list[Array], Layers]] = WeakKeyDictionary()


def layers_of(network: BuiltInNetwork) -> Layers:
    """Packed again only if a weight differs. Torch's version counters miss some changes."""
    weights, known = [w.numpy(force=True) for w in network.parameters()], _packed.get(network)
    if known is None or not all(map(np.array_equal, weights, known[0])):
        _packed[network] = known = [weight.copy() for weight in weights], _new_layers(network)
    return known[1]


def _new_layers(network: BuiltInNetwork) -> Layers:
    # The modules come in the order of the forward pass.
    linear = [layer for layer in network.modules() if isinstance(layer, torch.nn.Linear)]
    sizes = [_padded(layer.out_features) * (_padded(layer.in_features) + 1) for layer in linear]
    weights, config = aligned(np.zeros(sum(sizes), np.float32), np.float32), network.config
    for layer, part in zip(linear, np.split(weights, np.cumsum(sizes)[:-1]), strict=True):
        panels = part.reshape(-1, _padded(layer.in_features) + 1, _PANEL)
        bias = torch.zeros(0) if layer.bias is None else layer.bias
        _pack(layer.weight.detach().contiguous().numpy(), bias.detach().numpy(), panels)
    exposure = 0.0 if network.exposure is None else EXPOSURE_GAIN * network.exposure.item()
    inputs = feature_count(network.rules, config.exposure)
    return Layers(
        weights, config.body == "gated", config.blocks, config.width, inputs, config.wdl, exposure
    )


def new_activations(network: BuiltInNetwork, rows: int) -> Activations:
    config = network.config
    inputs = feature_count(network.rules, config.exposure)
    widths = inputs, *[config.width] * 4, slot_count(network.rules), 3
    return Activations(
        np.empty(rows, np.float32),
        np.empty((rows, _padded(max(inputs, config.width)) + 1), np.uint32),
        *(np.zeros((rows, _padded(width)), np.float32) for width in widths),
    )


def _padded(units: int) -> int:
    return units + -units % _PANEL


@kernel
def _pack(weight: Array, bias: Array, panels: Array) -> None:
    for unit in range(len(weight)):
        column = panels[unit // _PANEL, :, unit % _PANEL]
        column[len(column) - 1] = bias[unit] if len(bias) else 0
        for index in range(weight.shape[1]):
            column[index] = weight[unit, index]


@outlined
def forward(rules: RuleMasks, layers: Layers, views: Array, found: Activations) -> None:
    """Write the `logits` and `values` of these positions."""
    rows, weights, lit = len(views), layers.weights, found.lit
    hidden, normal, units = found.hidden[:rows], found.normal[:rows], found.units[:rows]
    for row in range(rows):
        write_features(row, rules, views, found.features[:, : layers.inputs])
    at = _linear(weights, 0, found.features[:rows], lit, hidden)
    for _ in range(layers.blocks):
        if layers.is_gated:
            _layer_norm(hidden, layers.width, normal)
            at = _linear(weights, at, normal, lit, found.gates)
            at = _linear(weights, at, normal, lit, units)
            _relu(found.gates[:rows])
            _multiply(units, found.gates)
        else:
            _relu(hidden)
            at = _linear(weights, at, hidden, lit, units)
            _relu(units)
        at = _linear(weights, at, units, lit, normal)
        _add(hidden, normal)
    if layers.is_gated:
        _layer_norm(hidden, layers.width, hidden)
    else:
        _relu(hidden)
    at = _linear(weights, at, hidden, lit, found.logits)
    _linear(weights, at, hidden, lit, found.value_logits)
    for row in range(rows):
        found.values[row] = value_of_logits(found.value_logits[row], layers.has_wdl)
        if layers.exposure_logit:
            marks = found.features[row, layers.inputs - 4 * rules.square_count : layers.inputs]
            for slot in range(len(marks)):
                found.logits[row, slot] += layers.exposure_logit * marks[slot]


@outlined
def _linear(weights: Array, at: int, given: Array, lit: Array, results: Array) -> int:
    """Apply the layer that begins at `at`, and return where the next one does.

    Most features, and half the units after a ReLU, are zero, and are skipped. A panel of weights
    stays in the cache for all the rows, and the rows of a tile share each load from it.
    """
    inputs, tiled = given.shape[1], len(given) - len(given) % _TILE
    for row in range(0, tiled, _TILE):
        _list_lit(given[row : row + _TILE], lit[row])
    for row in range(tiled, len(given)):
        _list_lit(given[row : row + 1], lit[row])
    for first in range(0, results.shape[1], _PANEL):
        panel = weights[at : at + (inputs + 1) * _PANEL]
        for row in range(0, tiled, _TILE):
            for half in range(0, _PANEL, WORDS):  # AVX2 has no registers for more sums
                _apply_to_tile(panel[half:], given[row:], lit[row], results[row:], first + half)
        for row in range(tiled, len(given)):
            _apply_to_row(panel, given[row], lit[row], results[row], first)
        at += len(panel)
    return at


@inlined
def _list_lit(rows: Array, lit: Array) -> None:
    for index in range(rows.shape[1]):
        lit[index] = 0
    for row in range(len(rows)):
        for index in range(rows.shape[1]):
            lit[index] |= rows[row, index] != 0
    count = np.uint32(0)
    for index in range(rows.shape[1]):  # in place, and with no branch to mispredict
        is_lit, lit[count] = lit[index], index
        count += is_lit
    lit[-1] = count


@inlined
def _apply_to_row(panel: Array, given: Array, lit: Array, results: Array, first: int) -> None:
    biases = len(given) * _PANEL
    low, high = load(panel, biases), load(panel, biases + WORDS)
    for entry in range(np.int64(lit[-1])):
        strength, start = splat(given[lit[entry]]), np.int64(lit[entry]) * _PANEL
        low = multiply_add(low, strength, load(panel, start))
        high = multiply_add(high, strength, load(panel, start + WORDS))
    store(results, first, low)
    store(results, first + WORDS, high)


@inlined
def _apply_to_tile(panel: Array, given: Array, lit: Array, results: Array, first: int) -> None:
    a = b = c = d = load(panel, given.shape[1] * _PANEL)
    for entry in range(np.int64(lit[-1])):
        index = lit[entry]
        weights = load(panel, np.int64(index) * _PANEL)
        a = multiply_add(a, splat(given[0, index]), weights)
        b = multiply_add(b, splat(given[1, index]), weights)
        c = multiply_add(c, splat(given[2, index]), weights)
        d = multiply_add(d, splat(given[3, index]), weights)
    store(results[0], first, a)
    store(results[1], first, b)
    store(results[2], first, c)
    store(results[3], first, d)


@outlined
def _layer_norm(given: Array, width: int, results: Array) -> None:
    for row in range(len(given)):
        sums = squares = splat(np.float32(0))
        for start in range(0, width, WORDS):  # the padding is zero
            part = load(given[row], start)
            sums, squares = add(sums, part), multiply_add(squares, part, part)
        mean = sum_of_lanes(sums) / np.float32(width)
        variance = max(sum_of_lanes(squares) / width - mean * mean, 0)
        scale = np.float32(1 / math.sqrt(variance + _EPSILON))
        for unit in range(width):
            results[row, unit] = (given[row, unit] - mean) * scale


@outlined
def _relu(values: Array) -> None:
    for row in range(len(values)):
        for unit in range(values.shape[1]):
            values[row, unit] = max(values[row, unit], np.float32(0))


@inlined
def _multiply(values: Array, factors: Array) -> None:
    for row in range(len(values)):
        for unit in range(values.shape[1]):
            values[row, unit] *= factors[row, unit]


@inlined
def _add(values: Array, terms: Array) -> None:
    for row in range(len(values)):
        for unit in range(values.shape[1]):
            values[row, unit] += terms[row, unit]


@inlined
def value_of_logits(logits: Array, has_wdl: bool) -> float:
    if not has_wdl:
        return math.tanh(logits[0])
    top = max(logits[0], logits[1], logits[2])
    total = math.exp(logits[0] - top) + math.exp(logits[1] - top) + math.exp(logits[2] - top)
    return (math.exp(logits[WIN] - top) - math.exp(logits[LOSS] - top)) / total
