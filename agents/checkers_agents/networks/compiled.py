"""A packed network in float32, as a kernel that a compiled search can call.

A call into torch costs more than such a network's arithmetic for a few positions. Here no
position's answer depends on the others or on the CPU's vectors.
"""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from checkers_agents.networks import vectors
from checkers_agents.networks.config import NetworkConfig
from checkers_agents.networks.features import slot_of, write_features
from checkers_agents.networks.network import BuiltInNetwork
from checkers_agents.networks.packed import EPSILON, Layer, Outputs, PackedNetwork, finish_row
from checkers_agents.networks.vectors import WORDS, load, multiply_add, splat, store
from checkers_agents.runtime.evaluations import count_call
from checkers_env import Games, Rules
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined, kernel, outlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import hops_of
from checkers_env.engine.hops import NO_HOP, next_hop
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

PANEL = 2 * WORDS  # units; a layer's are padded with zeros to a multiple of this
_TILE = 4  # rows
_ROWS_PER_THREAD = 32
_CLEAR_LEAD = 1e-3  # of one logit over another; torch's differ from ours by about 1e-5


class Weights(NamedTuple):
    panels: Array  # layer after layer, each as (panel, input and then bias, unit)
    is_gated: bool
    blocks: int
    exposure_logit: float


class Activations(NamedTuple):
    """What one thread writes, with a row for each position."""

    nonzero: Array  # the indices of a layer's inputs that are not zero, and at the end their number
    inputs: Array
    hidden: Array
    sums: Array  # of a block's first layer
    update: Array  # what a block adds to `hidden`
    heads: Array


class CompiledNetwork(PackedNetwork):
    def _pack(self, layers: list[Layer], exposure_logit: float) -> None:
        config, parts = self.network.config, [panels_of(*layer) for layer in layers]
        panels = vectors.aligned(np.concatenate(parts, axis=None), np.float32)
        self.weights = Weights(panels, config.body == "gated", config.blocks, exposure_logit)
        self.feature_count = self.network.stem.in_features
        self._widths = config.width, *(PANEL * len(parts[layer]) for layer in (0, 1, 0, -1))

    def _forward(self, features: Array, outputs: Outputs) -> None:
        forward(self.weights, self.new_activations(len(features)), features, outputs)

    def new_activations(self, rows: int) -> Activations:
        nonzero = np.empty((rows, max(self.feature_count, self._widths[0]) + 1), np.uint32)
        return Activations(nonzero, *(np.empty((rows, w), np.float32) for w in self._widths))

    def best_actions(self, games: Games) -> Array:
        """Each game's likeliest action. -1 for a near tie, or if an output is not finite."""
        cpu, count = Cpu(torch.get_num_threads()), len(games)
        features = np.empty((count, self.feature_count), np.float32)
        outputs, actions = self.new_outputs(count), np.empty(count, np.int64)
        cpu.run(write_features, count, games.rules, games.records, features)
        cpu.spread(partial(self.write_outputs, features, outputs), count, _ROWS_PER_THREAD)
        cpu.run(_write_best, count, games.rules, games.records, outputs, actions)
        return actions


def panels_of(weights: Array, biases: Array) -> Array:
    """A layer as `linear` reads it."""
    units = np.pad(np.column_stack([weights, biases]), [(0, -len(biases) % PANEL), (0, 0)])
    return units.reshape(-1, PANEL, units.shape[1]).transpose(0, 2, 1)


@inlined
def _write_best(row: int, rules: RuleMasks, games: Array, outputs: Outputs, actions: Array) -> None:
    best, top, second, total = NO_HOP, -math.inf, -math.inf, outputs[2][row]
    hop = next_hop(hops_of(games[row]), NO_HOP)
    while hop != NO_HOP:
        logit = outputs[0][row, slot_of(rules, hop)]
        best = hop if logit > top else best
        top, second, total = max(top, logit), max(second, min(top, logit)), total + logit
        hop = next_hop(hops_of(games[row]), hop)
    is_clear = top - second > _CLEAR_LEAD and math.isfinite(total)
    actions[row] = action_of(rules, load_position(games[row]), best) if is_clear else -1


def compile_network(network: Any, earlier: CompiledNetwork | None = None) -> CompiledNetwork | None:
    """Return None for a network that a user altered, or a convolutional one, which gains nothing.

    An `earlier` result for the same network is reused, and refreshed with the current weights.
    """
    if type(network) is not BuiltInNetwork or network.config.body == "conv":
        return None
    expected = _unaltered_structure(network.rules, network.config.model_dump_json())
    if _structure(network, "cpu") != expected:
        return None
    return earlier.refresh() if earlier else CompiledNetwork(network)


@cache
def _unaltered_structure(rules: Rules, config: str) -> list[Any]:
    with torch.device("meta"):
        return _structure(BuiltInNetwork(rules, NetworkConfig.model_validate_json(config)), "meta")


def _structure(network: BuiltInNetwork, device: str) -> list[Any]:
    layers = [(type(layer), _has_hooks(layer)) for layer in network.modules()]
    kind = torch.device(device), torch.float32
    return [*layers, *((w.shape, (w.device, w.dtype) == kind) for w in network.parameters())]


def _has_hooks(layer: torch.nn.Module) -> bool:
    """Apart from a learner's count of evaluations, which changes no answer."""
    hooks = layer._forward_hooks | layer._forward_pre_hooks
    return any(hook is not count_call for hook in hooks.values())


@kernel
def forward(weights: Weights, buffers: Activations, features: Array, outputs: Outputs) -> None:
    rows, panels, nonzero = len(features), weights.panels, buffers.nonzero
    inputs, hidden, width = buffers.inputs[:rows], buffers.hidden, buffers.inputs.shape[1]
    at = linear(panels, 0, features, nonzero, hidden)
    for _ in range(weights.blocks):
        _activate(weights.is_gated, hidden, inputs)
        at = linear(panels, at, inputs, nonzero, buffers.sums)
        for row in range(rows):
            gates, gated = buffers.sums[row], buffers.sums[row, width:]
            for unit in range(width):
                factor = gated[unit] if weights.is_gated else np.float32(1)
                inputs[row, unit] = max(gates[unit], np.float32(0)) * factor
        at = linear(panels, at, inputs, nonzero, buffers.update)
        for row in range(rows):
            for unit in range(width):
                hidden[row, unit] += buffers.update[row, unit]
    _activate(weights.is_gated, hidden, inputs)
    linear(panels, at, inputs, nonzero, buffers.heads)
    for row in range(rows):
        finish_row(row, features, buffers.heads[row], weights.exposure_logit, outputs)


@outlined
def _activate(is_gated: bool, hidden: Array, results: Array) -> None:
    """A gated network's layer norm, or an MLP's ReLU, which changes `hidden` too."""
    width = results.shape[1]
    for row in range(len(results)):
        if not is_gated:
            for unit in range(width):
                results[row, unit] = hidden[row, unit] = max(hidden[row, unit], np.float32(0))
            continue
        sums = squares = splat(np.float32(0))
        for start in range(0, width, WORDS):  # the padding is zero
            part = load(hidden[row], start)
            sums, squares = vectors.add(sums, part), multiply_add(squares, part, part)
        mean = vectors.sum_of_lanes(sums) / np.float32(width)
        variance = max(vectors.sum_of_lanes(squares) / width - mean * mean, 0)
        scale = np.float32(1 / math.sqrt(variance + EPSILON))
        for unit in range(width):
            results[row, unit] = (hidden[row, unit] - mean) * scale


@outlined
def linear(weights: Array, at: int, given: Array, nonzero: Array, results: Array) -> int:
    """Apply the layer that begins at `at`, and return where the next one does.

    Most features, and half the units after a ReLU, are zero, and are skipped. A panel of weights
    stays in the cache for all the rows, and the rows of a tile share each load from it.
    """
    inputs, tiled = given.shape[1], len(given) - len(given) % _TILE
    for row in range(0, tiled, _TILE):
        _list_nonzero(given[row : row + _TILE], nonzero[row])
    for row in range(tiled, len(given)):
        _list_nonzero(given[row : row + 1], nonzero[row])
    for first in range(0, results.shape[1], PANEL):
        panel = weights[at : at + (inputs + 1) * PANEL]
        for row in range(0, tiled, _TILE):
            for half in range(0, PANEL, WORDS):  # AVX2 has no registers for more sums
                _apply_to_tile(panel[half:], given[row:], nonzero[row], results[row:], first + half)
        for row in range(tiled, len(given)):
            _apply_to_row(panel, given[row], nonzero[row], results[row], first)
        at += len(panel)
    return at


@inlined
def _list_nonzero(rows: Array, nonzero: Array) -> None:
    for index in range(rows.shape[1]):
        nonzero[index] = 0
    for row in range(len(rows)):
        for index in range(rows.shape[1]):
            nonzero[index] |= rows[row, index] != 0
    count = np.uint32(0)
    for index in range(rows.shape[1]):  # in place, and with no branch to mispredict
        is_nonzero, nonzero[count] = nonzero[index], index
        count += is_nonzero
    nonzero[len(nonzero) - 1] = count


@inlined
def _apply_to_row(panel: Array, given: Array, nonzero: Array, results: Array, first: int) -> None:
    biases = len(given) * PANEL
    low, high = load(panel, biases), load(panel, biases + WORDS)
    for entry in range(np.int64(nonzero[len(nonzero) - 1])):
        value, start = splat(given[nonzero[entry]]), np.int64(nonzero[entry]) * PANEL
        low = multiply_add(low, value, load(panel, start))
        high = multiply_add(high, value, load(panel, start + WORDS))
    store(results, first, low)
    store(results, first + WORDS, high)


@inlined
def _apply_to_tile(panel: Array, given: Array, nonzero: Array, results: Array, first: int) -> None:
    a = b = c = d = load(panel, given.shape[1] * PANEL)
    for entry in range(np.int64(nonzero[len(nonzero) - 1])):
        index = nonzero[entry]
        weights = load(panel, np.int64(index) * PANEL)
        a = multiply_add(a, splat(given[0, index]), weights)
        b = multiply_add(b, splat(given[1, index]), weights)
        c = multiply_add(c, splat(given[2, index]), weights)
        d = multiply_add(d, splat(given[3, index]), weights)
    store(results[0], first, a)
    store(results[1], first, b)
    store(results[2], first, c)
    store(results[3], first, d)
