"""The forward and backward passes of `NnueNetwork`, the efficiently updatable network, in floats.

    pieces -> feature transformer, from each side's view -> two small layers -> a value

The transformer sums a row of weights for each piece, clips the sums to [0, 1], and multiplies their
two halves. Any pattern inputs join the first small layer. `quantized.py` runs the same weights
inside the search.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from checkers_agents.networks.vectors import (
    SHORTS,
    WORDS,
    add,
    load,
    multiply_add,
    relu,
    splat,
    store,
    sum_of_lanes,
)
from checkers_agents.nnue.patterns import PATTERN_GAIN, PIECE_KINDS, Windows
from checkers_agents.nnue.quantized import bucket_of, input_of
from checkers_env import Rules
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import lowest, without_lowest
from checkers_env.engine.compiling import inlined, kernel, outlined
from checkers_env.engine.game import View
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_of

_FEWEST_ROWS_IN_A_SHARE = 256


class _Layers(NamedTuple):
    """The weights, or their gradients."""

    transformer: Array
    transformer_bias: Array
    first: Array
    first_bias: Array
    second: Array
    second_bias: Array
    output: Array
    output_bias: Array
    patterns: Array


class _Activations(NamedTuple):
    """Each layer's outputs, or their gradients, with a row for each position."""

    arrangements: Array
    clipped: Array  # the mover's accumulator, and then the other side's
    products: Array
    first: Array
    second: Array
    output: Array


class NnuePass(torch.autograd.Function):
    """The whole network as one operation, since layers this small would spend their time in calls.

    A position costs only the rows of its own pieces, and the layers of its own bucket.
    """

    @staticmethod
    def forward(
        context: Any, rules: Rules, views: Array, windows: Windows, *weights: Tensor
    ) -> Tensor:
        if not weights[0].is_cpu:
            raise ValueError(f"an NNUE runs on the CPU, and not on {weights[0].device}")
        layers = _Layers(*(weight.detach().contiguous().numpy() for weight in weights))
        context.save_for_backward(*weights)
        context.shared = shared = rule_masks_of(rules), 2 * rules.men_per_side, layers
        threads = max(min(torch.get_num_threads(), len(views) // _FEWEST_ROWS_IN_A_SHARE), 1)
        context.shares = shares = [
            (rows, _new_activations(layers, len(rows))) for rows in np.array_split(views, threads)
        ]
        _in_threads([partial(_forward, *shared, *share, windows.digits) for share in shares])
        return torch.from_numpy(np.concatenate([saved.output[:, 0] for _, saved in shares]))

    @staticmethod
    def backward(context: Any, *output_grads: Tensor) -> tuple[Tensor | None, ...]:
        """Each thread sums the gradients of its own share of the positions."""
        shared: tuple[RuleMasks, int, _Layers] = context.shared
        shares: list[tuple[Array, _Activations]] = context.shares
        layers, weights = shared[-1], context.saved_tensors
        totals = [_Layers(*(np.zeros(w.shape, np.float32) for w in weights)) for _ in shares]
        grads = np.array_split(output_grads[0].contiguous().numpy(), len(shares))
        _in_threads(
            [
                partial(_backward, *shared, *share, grad, total, _new_activations(layers, 1))
                for share, grad, total in zip(shares, grads, totals, strict=True)
            ]
        )
        weight_grads = (reduce(iadd, parts) for parts in zip(*totals, strict=True))
        return None, None, None, *map(torch.from_numpy, weight_grads)


def _in_threads(kernels: Sequence[Callable[[Array], None]]) -> None:
    """Each is given scratch space in which to list a position's inputs."""

    def run(start: int, stop: int) -> None:
        for each in kernels[start:stop]:
            each(np.empty((2, 64), np.uint32))

    Cpu(len(kernels)).spread(run, len(kernels))


def _new_activations(layers: _Layers, rows: int) -> _Activations:
    width, first, second = (
        layer.shape[1] for layer in (layers.first, layers.second, layers.output)
    )
    sizes = 2 * width, width, first, second, 1
    floats = (torch.empty(rows, size).numpy() for size in sizes)  # which torch aligns
    return _Activations(np.empty((rows, SHORTS), np.int16), *floats)


@kernel
def _forward(
    rules: RuleMasks,
    most_pieces: int,
    layers: _Layers,
    views: Array,
    saved: _Activations,
    digits: Array,
    inputs: Array,
) -> None:
    width = len(layers.transformer_bias)
    for row in range(len(views)):
        pieces = _list_inputs(rules, views[row], inputs)
        for view in range(2):
            sums = saved.clipped[row, view * width : (view + 1) * width]
            _accumulate(layers.transformer, layers.transformer_bias, inputs[view, :pieces], sums)
            _clip_and_multiply(sums, saved.products[row, view * width // 2 :])
        bucket = bucket_of(pieces, most_pieces, len(layers.output))
        first, second = saved.first[row], saved.second[row]
        _linear(layers.first, layers.first_bias, bucket, saved.products[row], first, -np.inf)
        if len(layers.patterns):
            _find_arrangements(digits, inputs[0, :pieces], saved.arrangements[row])
        _add_patterns_and_relu(layers.patterns, saved.arrangements[row], first)
        _linear(layers.second, layers.second_bias, bucket, first, second, 0.0)
        _linear(layers.output, layers.output_bias, bucket, second, saved.output[row], -np.inf)


@kernel
def _backward(
    rules: RuleMasks,
    most_pieces: int,
    layers: _Layers,
    views: Array,
    saved: _Activations,
    output_grads: Array,
    totals: _Layers,
    grads: _Activations,
    inputs: Array,
) -> None:
    """Add each position's gradients to `totals`. `grads` and `inputs` are scratch space."""
    width, half = len(layers.transformer_bias), len(layers.transformer_bias) // 2
    output, second, first = grads.output[0], grads.second[0], grads.first[0]
    products, sums = grads.products[0], grads.clipped[0, :width]
    output_layer = layers.output, totals.output, totals.output_bias
    second_layer = layers.second, totals.second, totals.second_bias
    first_layer = layers.first, totals.first, totals.first_bias
    for row in range(len(views)):
        pieces = _list_inputs(rules, views[row], inputs)
        bucket, output[0] = bucket_of(pieces, most_pieces, len(layers.output)), output_grads[row]
        _linear_backward(output_layer, bucket, saved.second[row], output, second)
        _linear_backward(second_layer, bucket, saved.first[row], second, first)
        _linear_backward(first_layer, bucket, saved.products[row], first, products)
        _patterns_backward(totals.patterns, saved.arrangements[row], first)
        for view in range(2):
            clipped = saved.clipped[row, view * width : (view + 1) * width]
            low, high, own = clipped[:half], clipped[half:], products[view * half :]
            _product_backward(own, low, high, sums[:half])
            _product_backward(own, high, low, sums[half:])
            _accumulate_backward(
                totals.transformer, totals.transformer_bias, inputs[view, :pieces], sums
            )


@inlined
def _list_inputs(rules: RuleMasks, view: View, inputs: Array) -> int:
    """A row for each side's view. Returns the number of pieces."""
    pieces, listed = view.own | view.foe, 0
    while pieces:
        inputs[0, listed] = input_of(rules, view.foe, view.kings, lowest(pieces))
        inputs[1, listed] = PIECE_KINDS * rules.square_count - 1 - inputs[0, listed]
        pieces, listed = without_lowest(pieces), listed + 1
    return listed


@inlined
def _accumulate(weight: Array, bias: Array, inputs: Array, sums: Array) -> None:
    for start in range(0, len(bias), 4 * WORDS):  # as many as the registers hold
        a, b = load(bias, start), load(bias, start + WORDS)
        c, d = load(bias, start + 2 * WORDS), load(bias, start + 3 * WORDS)
        for index in range(len(inputs)):
            row = weight[inputs[index]]
            a, b = add(a, load(row, start)), add(b, load(row, start + WORDS))
            c, d = add(c, load(row, start + 2 * WORDS)), add(d, load(row, start + 3 * WORDS))
        for part, vector in enumerate((a, b, c, d)):
            store(sums, start + part * WORDS, vector)


@inlined
def _accumulate_backward(weight: Array, bias: Array, inputs: Array, grads: Array) -> None:
    for start in range(0, len(bias), 4 * WORDS):
        a, b = load(grads, start), load(grads, start + WORDS)
        c, d = load(grads, start + 2 * WORDS), load(grads, start + 3 * WORDS)
        for index in range(len(inputs) + 1):
            row = weight[inputs[index]] if index < len(inputs) else bias
            store(row, start, add(a, load(row, start)))
            store(row, start + WORDS, add(b, load(row, start + WORDS)))
            store(row, start + 2 * WORDS, add(c, load(row, start + 2 * WORDS)))
            store(row, start + 3 * WORDS, add(d, load(row, start + 3 * WORDS)))


@inlined
def _find_arrangements(digits: Array, inputs: Array, arrangements: Array) -> None:
    total, one = splat(np.int16(0)), splat(np.int16(1))
    for index in range(len(inputs)):
        total = multiply_add(total, one, load(digits, inputs[index] * SHORTS))
    store(arrangements, 0, total)


@inlined
def _add_patterns_and_relu(patterns: Array, arrangements: Array, sums: Array) -> None:
    for start in range(0, len(sums), WORDS):
        patterns_sum = splat(np.float32(0))
        for window in range(len(patterns)):
            patterns_sum = add(patterns_sum, load(patterns[window, arrangements[window]], start))
        store(sums, start, relu(multiply_add(load(sums, start), patterns_sum, splat(PATTERN_GAIN))))


@inlined
def _patterns_backward(totals: Array, arrangements: Array, grads: Array) -> None:
    for start in range(0, len(grads), WORDS):
        grad = load(grads, start)
        for window in range(len(totals)):
            row = totals[window, arrangements[window]]
            store(row, start, multiply_add(load(row, start), grad, splat(PATTERN_GAIN)))


@inlined
def _clip_and_multiply(sums: Array, products: Array) -> None:
    for unit in range(len(sums)):
        sums[unit] = min(max(sums[unit], np.float32(0)), np.float32(1))
    high = sums[len(sums) // 2 :]
    for unit in range(len(high)):
        products[unit] = sums[unit] * high[unit]


@inlined
def _product_backward(product_grads: Array, factor: Array, other: Array, grads: Array) -> None:
    """A factor that was clipped to 1 gets no gradient. `_linear_backward` handles those at 0."""
    for unit in range(len(grads)):
        grad = product_grads[unit] * other[unit]
        grads[unit] = grad if factor[unit] < 1 else np.float32(0)


@outlined
def _linear(
    weight: Array, bias: Array, bucket: int, inputs: Array, outputs: Array, floor: float
) -> None:
    """With `floor` at 0, a ReLU follows."""
    for unit in range(len(outputs)):
        row, total = bucket * len(outputs) + unit, splat(np.float32(0))
        for start in range(0, len(inputs), WORDS):
            total = multiply_add(total, load(weight[row], start), load(inputs, start))
        outputs[unit] = max(sum_of_lanes(total) + bias[row], np.float32(floor))


@outlined
def _linear_backward(
    layer: tuple[Array, ...], bucket: int, inputs: Array, output_grads: Array, input_grads: Array
) -> None:
    """Every layer's input has been clipped at 0, so an input that is 0 gets no gradient."""
    weight, weight_grads, bias_grads = layer
    for start in range(0, len(inputs), WORDS):
        store(input_grads, start, splat(np.float32(0)))
    for unit in range(len(output_grads)):
        if output_grads[unit] != 0:
            row, grad = bucket * len(output_grads) + unit, splat(output_grads[unit])
            own, total = weight[row], weight_grads[row]
            bias_grads[row] += output_grads[unit]
            for at in range(0, len(inputs), WORDS):
                store(total, at, multiply_add(load(total, at), grad, load(inputs, at)))
                store(input_grads, at, multiply_add(load(input_grads, at), grad, load(own, at)))
    for unit in range(len(inputs)):
        kept = input_grads[unit]
        input_grads[unit] = kept if inputs[unit] > 0 else np.float32(0)
