"""Products of int8 matrices for a tile of 16 positions, with one position in each vector lane.

A tile is a flat array that holds one vector for each unit. The sums are exact, so every CPU gives
the same numbers. AVX-512 VNNI multiplies four pairs of bytes in a lane. Any other CPU gets the same
numbers in 16 bits, two pairs to a lane, since AVX2's product of bytes can saturate.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from checkers_agents.networks.vectors import (
    WORDS,
    add,
    aligned,
    load,
    multiply,
    multiply_add,
    pair_products,
    splat,
    store,
)
from checkers_agents.runtime.hardware import cpu_has
from checkers_env.engine import lanes
from checkers_env.engine.compiling import outlined, primitive
from checkers_env.engine.records import Array

LARGEST = 127
_ZERO = 128  # is added to each input, since VNNI takes those without a sign
_UNITS = 8  # whose sums are in flight together
_INT32 = ir.IntType(32)
_INTS, _FLOATS = (ir.VectorType(lane, WORDS) for lane in (_INT32, ir.FloatType()))


def instructions() -> str:
    """The path that this CPU takes."""
    if cpu_has("avx512vnni"):
        return "AVX-512 VNNI"
    return "AVX2" if cpu_has("avx2") else "portable vectors"


def level_type() -> Any:
    """Of quantized weights and inputs. It decides which instructions a kernel is compiled to."""
    return np.int8 if cpu_has("avx512vnni") else np.int16


def pack_layers(layers: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The weights as `apply_layer` reads them, and each unit's offset, scale and bias.

    Units and inputs are padded with zeros to whole vectors.
    """
    in_a_lane, matrices, terms = 4 // np.dtype(level_type()).itemsize, [], []
    for weights, biases in layers:
        weights = np.pad(weights, [(0, -size % WORDS) for size in weights.shape])
        scales = np.abs(weights).max(axis=1).clip(min=1e-12) / LARGEST
        levels = np.rint(weights / scales[:, None])
        matrices.append(levels.reshape(len(levels) // _UNITS, _UNITS, -1, in_a_lane).swapaxes(1, 2))
        biases = np.pad(biases, (0, len(levels) - len(biases)))
        terms.append(np.column_stack([-_ZERO * levels.sum(axis=1), scales, biases]))
    return aligned(np.concatenate(matrices, axis=None), level_type()), np.concatenate(terms)


@outlined
def apply_layer(
    matrices: Array, terms: Array, first: int, levels: Array, scales: Any, results: Array
) -> int:
    """Apply the layer that begins at the unit `first`, and return where the next one does.

    `scales` holds what one step of `levels` is worth in each position.
    """
    inputs, units = len(levels) // WORDS, len(results) // WORDS
    for start in range(0, units, _UNITS):
        _multiply(matrices, (first + start) * inputs, levels, results, start * WORDS)
    for unit in range(units):
        offset, scale, bias = terms[first + unit, 0], terms[first + unit, 1], terms[first + unit, 2]
        sums = multiply(add(load(results, unit * WORDS), splat(offset)), scales)
        store(results, unit * WORDS, multiply_add(splat(bias), sums, splat(scale)))
    return first + units


def _emit_multiply(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The sums of `_UNITS` units, as floats."""
    (_, at, levels, _, start), kinds = values, signature.args
    in_a_lane = 32 // kinds[0].dtype.bitwidth

    def address(argument: int, base: Any, more: int, kind: Any) -> Any:
        place = builder.add(base, base.type(more))
        return lanes.vector_address(
            context, builder, kinds[argument], values[argument], place, kind
        )

    def add_products(total: Any, inputs: Any, weights: Any) -> Any:
        if in_a_lane == 2:
            shorts = builder.bitcast(inputs, ir.VectorType(ir.IntType(16), 2 * WORDS))
            return builder.add(total, pair_products(builder, shorts, weights))
        kind, name = ir.FunctionType(_INTS, [_INTS] * 3), "llvm.x86.avx512.vpdpbusd.512"
        instruction = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(instruction, [total, inputs, weights])

    size = context.make_array(kinds[2])(context, builder, levels).nitems
    at_once = _UNITS if in_a_lane == 4 else _UNITS // 2  # AVX2 has no registers for more
    for first in range(0, _UNITS, at_once):
        totals = {}
        for unit in range(first, first + at_once):
            totals[unit] = cgutils.alloca_once_value(builder, _INTS(None))
        with cgutils.for_range(builder, builder.udiv(size, size.type(WORDS * in_a_lane))) as loop:
            done = builder.mul(loop.index, size.type(in_a_lane))
            inputs = builder.load(
                address(2, builder.mul(done, size.type(WORDS)), 0, _INTS), align=1
            )
            row = builder.add(at, builder.mul(done, size.type(_UNITS)))
            for unit, total in totals.items():
                word = builder.load(address(0, row, unit * in_a_lane, _INT32), align=1)
                weights = lanes.splat(builder, word, WORDS)
                builder.store(add_products(builder.load(total), inputs, weights), total)
        for unit, total in totals.items():
            sums = builder.sitofp(builder.load(total), _FLOATS)
            builder.store(sums, address(3, start, unit * WORDS, _FLOATS), align=1)
    return context.get_dummy_value()


@primitive(lambda *_: types.void, _emit_multiply)
def _multiply(matrices: Array, at: int, levels: Array, results: Array, start: int) -> None: ...


def _emit_round(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    levels, start, *vectors = values
    kind = signature.args[0]
    bits = kind.dtype.bitwidth
    in_a_lane = 32 // bits
    for first in range(0, len(vectors), in_a_lane):
        words = _INTS(None)
        for place, vector in enumerate(vectors[first : first + in_a_lane]):
            rounded = builder.fptosi(builder.fadd(vector, _FLOATS([_ZERO + 0.5] * WORDS)), _INTS)
            words = builder.or_(words, builder.shl(rounded, _INTS([bits * place] * WORDS)))
        at = builder.add(start, start.type(first * WORDS))
        builder.store(
            words, lanes.vector_address(context, builder, kind, levels, at, _INTS), align=1
        )
    return context.get_dummy_value()


@primitive(lambda *_: types.void, _emit_round)
def store_rounded(levels: Array, start: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """Write four units' vectors, which must lie within `LARGEST`, as inputs of `apply_layer`."""
