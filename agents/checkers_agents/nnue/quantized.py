"""The efficiently updatable network (NNUE) in integers, one position at a time.

`passes.py` has the same network in floats. The accumulators follow the difference from the
last position that was evaluated, so a search need not tell them of its moves. Integer sums are
exact, so a value never depends on which position that was.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from checkers_agents.networks.vectors import (
    SHORTS,
    WORDS,
    add,
    add_pair_products,
    aligned,
    load,
    minimum,
    multiply_add,
    multiply_high,
    relu,
    splat,
    store,
    sum_of_lanes,
    to_floats,
)
from checkers_agents.nnue.patterns import PATTERN_GAIN, PIECE_KINDS, Windows
from checkers_env import Rules
from checkers_env.engine.bits import count, lowest, shift_right, without_lowest
from checkers_env.engine.compiling import INDEX_BITS, inlined
from checkers_env.engine.lanes import prefetch
from checkers_env.engine.position import Position, hand_over
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

WIDTH_STEP, HEAD_STEP = 2 * SHORTS, WORDS  # widths are multiples of these

_ACTIVATION_BITS = 11  # after the binary point
_FEWEST_BITS, _MOST_BITS = 2, 13  # the same, in an accumulator
_OWN, _FOE, _KINGS, _VIEW = range(4)


class Quantized(NamedTuple):
    """The weights, which threads share. Arrays are flat, with the axes that are named here."""

    width: int
    first_width: int
    second_width: int
    buckets: int
    most_pieces: int
    bits: int  # after the binary point, in an accumulator
    first_scale: float  # turns the first hidden layer's integer sums into floats
    inputs: Array  # int16 (input, width), and then the biases
    first: Array  # int16 (bucket, block of outputs, pair of activations, output, 2)
    floats: Array  # by bucket: first biases, second biases, its (input, output), output, its bias
    windows: Windows
    patterns: Array  # float32 (window, arrangement, first hidden unit)


class Inference(NamedTuple):
    """The weights, and what one thread writes."""

    weights: Quantized
    last: Array  # the position last evaluated, and which view is its mover's
    changes: Array  # an input and a sign for each piece that came or went
    accumulators: Array  # int16 (view, width)
    arrangements: Array  # int16 (view, window)
    activations: Array  # int16, the mover's first
    pairs: Array  # the same memory as int32
    hidden: Array


def quantize(rules: Rules, layers: Mapping[str, Array], windows: Windows) -> Quantized:
    """From a torch state dict. The scales are the finest at which no position can overflow."""
    patterns = layers.get("patterns", ())
    layers = {name: layers[name].astype(np.float64) for name in layers.keys() - {"patterns"}}
    inputs, biases = layers["transformer.weight"], layers["transformer.bias"]
    width, buckets = len(biases), len(layers["output.bias"])
    by_square = np.abs(inputs).reshape(PIECE_KINDS, -1, width).max(axis=0)
    largest_sum = np.max(by_square.sum(axis=0) + np.abs(biases), initial=1)
    if not largest_sum * 2**_FEWEST_BITS <= 32_000:
        raise ValueError(
            "the NNUE's weights are too large for 16-bit sums, as after training has diverged; "
            "a lower optimizer.learning_rate may help"
        )
    bits = min(int(np.log2(32_000 / largest_sum)), _MOST_BITS)  # the rest is room for rounding

    first = layers["first.weight"]
    scale = min(
        32_000 / np.abs(first).max(initial=1),
        2 ** (30 - _ACTIVATION_BITS) / np.abs(first).sum(axis=1).max(initial=1),
    )
    first_width = len(first) // buckets
    second = layers["second.weight"].reshape(buckets, -1, first_width)
    floats = (
        layers["first.bias"],
        layers["second.bias"],
        second.transpose(0, 2, 1),
        layers["output.weight"],
        np.pad(layers["output.bias"][:, None], [(0, 0), (0, WORDS - 1)]),
    )
    by_pair = first.reshape(-1, WORDS, width // 2, 2).transpose(0, 2, 1, 3)
    return Quantized(
        width=width,
        first_width=first_width,
        second_width=second.shape[1],
        buckets=buckets,
        most_pieces=2 * rules.men_per_side,
        bits=bits,
        first_scale=float(1 / (scale * 2**_ACTIVATION_BITS)),
        inputs=aligned(np.rint(np.vstack([inputs, biases]) * 2**bits), np.int16),
        first=aligned(np.rint(by_pair * scale), np.int16),
        floats=aligned(np.hstack([part.reshape(buckets, -1) for part in floats]), np.float32),
        windows=windows,
        patterns=aligned(patterns, np.float32),
    )


def new_inference(weights: Quantized) -> Inference:
    """For one thread. It begins at the empty board."""
    activations = aligned(np.zeros(weights.width), np.int16)
    return Inference(
        weights,
        last=np.zeros(4, np.int64),
        changes=np.zeros((2 * 64, 2), np.int64),
        accumulators=aligned(np.tile(weights.inputs[-weights.width :], 2), np.int16),
        arrangements=aligned(np.zeros(2 * SHORTS), np.int16),
        activations=activations,
        pairs=activations.view(np.int32),
        hidden=aligned(np.zeros(weights.first_width), np.float32),
    )


@inlined
def input_of(rules: RuleMasks, foe: int, kings: int, bit: int) -> int:
    """The mover's men, its kings, the other side's kings and its men, each by square.

    In that order, the other side's view of a piece is the same input counted from the end.
    """
    kind = (shift_right(kings, bit) & 1) ^ 3 * (shift_right(foe, bit) & 1)
    return kind * rules.square_count + rules.square_of_bit[bit & 63]


@inlined
def bucket_of(pieces: int, most_pieces: int, buckets: int) -> int:
    return max(min(pieces, most_pieces) - 1, 0) * buckets // most_pieces


@inlined
def forward(rules: RuleMasks, inference: Inference, position: Position) -> float:
    """The network's output. Its tanh is the mover's value."""
    weights = inference.weights
    listed = _list_changes(rules, inference, position)
    if weights.windows.total:
        _update_arrangements(rules, inference, listed)
    for window in range(weights.windows.total):  # the rows arrive while the other sums are made
        prefetch(weights.patterns, _pattern_row(inference, window), 0)
    _update_accumulators(rules, inference, listed)
    bucket = bucket_of(count(position.own | position.foe), weights.most_pieces, weights.buckets)
    first, second = weights.first_width, weights.second_width
    floats = bucket * (first + (first + 2) * second + WORDS)
    _first_layer(inference, bucket, floats)
    return _last_layers(inference, floats + first)


@inlined
def _list_changes(rules: RuleMasks, inference: Inference, position: Position) -> int:
    """Compare with the last position from whichever side is more alike. Returns their number."""
    last = inference.last
    before = Position(last[_OWN], last[_FOE], last[_KINGS], 0, 0)
    turned = hand_over(rules, before)
    changed, if_turned = _differing(before, position), _differing(turned, position)
    if count(if_turned) < count(changed):
        before, changed = turned, if_turned
        last[_VIEW] ^= 1
    last[_OWN], last[_FOE], last[_KINGS] = position.own, position.foe, position.kings
    listed = _list_pieces(rules, inference.changes, 0, before, changed, -1)
    return _list_pieces(rules, inference.changes, listed, position, changed, 1)


@inlined
def _differing(one: Position, other: Position) -> int:
    return (one.own ^ other.own) | (one.foe ^ other.foe) | (one.kings ^ other.kings)


@inlined
def _list_pieces(
    rules: RuleMasks, changes: Array, listed: int, position: Position, squares: int, sign: int
) -> int:
    pieces = squares & (position.own | position.foe)
    while pieces:
        changes[listed, 0] = input_of(rules, position.foe, position.kings, lowest(pieces))
        changes[listed, 1] = sign
        listed, pieces = listed + 1, without_lowest(pieces)
    return listed


@inlined
def _update_accumulators(rules: RuleMasks, inference: Inference, listed: int) -> None:
    """Update both accumulators, and multiply the clipped halves of each, a vector at a time."""
    weights, sums = inference.weights, inference.accumulators
    inputs, width, half = weights.inputs, weights.width, weights.width >> 1
    own = inference.last[_VIEW] * width
    foe, last_row = width - own, (PIECE_KINDS * rules.square_count - 1) * width
    for low in range(0, half, SHORTS):
        high = low + half
        own_low, own_high = load(sums, own + low), load(sums, own + high)
        foe_low, foe_high = load(sums, foe + low), load(sums, foe + high)
        for change in range(listed):
            row = inference.changes[change, 0] * width
            sign = splat(np.int16(inference.changes[change, 1]))
            own_low = multiply_add(own_low, sign, load(inputs, row + low))
            own_high = multiply_add(own_high, sign, load(inputs, row + high))
            foe_low = multiply_add(foe_low, sign, load(inputs, last_row - row + low))
            foe_high = multiply_add(foe_high, sign, load(inputs, last_row - row + high))
        store(sums, own + low, own_low)
        store(sums, own + high, own_high)
        store(sums, foe + low, foe_low)
        store(sums, foe + high, foe_high)
        store(inference.activations, low, _clipped_product(own_low, own_high, weights.bits))
        store(inference.activations, high, _clipped_product(foe_low, foe_high, weights.bits))


@inlined
def _update_arrangements(rules: RuleMasks, inference: Inference, listed: int) -> None:
    """Update the windows' arrangements, from both views."""
    digits, arrangements = inference.weights.windows.digits, inference.arrangements
    own, last_row = inference.last[_VIEW] * SHORTS, (PIECE_KINDS * rules.square_count - 1) * SHORTS
    own_view, foe_view = load(arrangements, own), load(arrangements, SHORTS - own)
    for change in range(listed):
        row = inference.changes[change, 0] * SHORTS
        sign = splat(np.int16(inference.changes[change, 1]))
        own_view = multiply_add(own_view, sign, load(digits, row))
        foe_view = multiply_add(foe_view, sign, load(digits, last_row - row))
    store(arrangements, own, own_view)
    store(arrangements, SHORTS - own, foe_view)


@inlined
def _clipped_product(low: Array, high: Array, bits: int) -> Array:
    """Factors with 14 and 13 bits after the point leave an activation's 11 in the upper half."""
    zero, one = splat(np.int16(0)), splat(np.int16(1 << bits))
    left = multiply_add(zero, minimum(relu(low), one), splat(np.int16(1 << 14 - bits)))
    right = multiply_add(zero, minimum(relu(high), one), splat(np.int16(1 << 13 - bits)))
    return multiply_high(left, right)


@inlined
def _first_layer(inference: Inference, bucket: int, biases: int) -> None:
    weights = inference.weights
    for output in range(0, weights.first_width, WORDS):
        block = (bucket * weights.first_width + output) * weights.width
        # Four independent sums, so that the multiply-adds can overlap in the pipeline.
        first = second = third = fourth = splat(np.int32(0))
        for pair in range(0, len(inference.pairs), 4):
            first = _add_pair(inference, block, pair, first)
            second = _add_pair(inference, block, pair + 1, second)
            third = _add_pair(inference, block, pair + 2, third)
            fourth = _add_pair(inference, block, pair + 3, fourth)
        total = add(add(first, second), add(third, fourth))
        patterns = _sum_of_patterns(inference, output)
        bias, scale = load(weights.floats, biases + output), splat(np.float32(weights.first_scale))
        bias = multiply_add(bias, patterns, splat(PATTERN_GAIN))
        store(inference.hidden, output, relu(multiply_add(bias, to_floats(total), scale)))


@inlined
def _add_pair(inference: Inference, block: int, pair: int, total: Array) -> Array:
    column = load(inference.weights.first, block + pair * SHORTS)
    return add_pair_products(total, column, splat(inference.pairs[pair & INDEX_BITS]))


@inlined
def _pattern_row(inference: Inference, window: int) -> int:
    weights = inference.weights
    arrangement = inference.arrangements[inference.last[_VIEW] * SHORTS + window & INDEX_BITS]
    return int((window * weights.windows.arrangements + arrangement) * weights.first_width)


@inlined
def _sum_of_patterns(inference: Inference, output: int) -> Array:
    total = splat(np.float32(0))
    for window in range(inference.weights.windows.total):
        total = add(
            total, load(inference.weights.patterns, _pattern_row(inference, window) + output)
        )
    return total


@inlined
def _last_layers(inference: Inference, biases: int) -> float:
    weights, floats = inference.weights, inference.weights.floats
    width = weights.second_width
    matrix = biases + width
    outputs = matrix + weights.first_width * width
    result = load(floats, outputs + width)
    for output in range(0, width, WORDS):
        total = load(floats, biases + output)
        for unit in range(weights.first_width):
            row = load(floats, matrix + unit * width + output)
            total = multiply_add(total, row, splat(inference.hidden[unit]))
        result = multiply_add(result, relu(total), load(floats, outputs + output))
    return float(sum_of_lanes(result))
