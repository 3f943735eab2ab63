"""SIMD vectors of 64 bytes for compiled code: 32 lanes of int16, or 16 of int32 or float32.

They are LLVM's own vector types and name no processor's instructions, so LLVM splits them into
whatever registers the CPU has. No sum is reordered or fused, so every CPU gives the same bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import ArrayLike, DTypeLike

from checkers_env.engine import lanes
from checkers_env.engine.compiling import primitive
from checkers_env.engine.records import Array

BYTES = 64
SHORTS, WORDS = BYTES // 2, BYTES // 4

_INT32 = ir.IntType(32)
_WIDENED = ir.VectorType(_INT32, SHORTS)


def aligned(values: ArrayLike, dtype: DTypeLike) -> Array:
    """A flat copy in which no vector straddles two cache lines."""
    flat = np.asarray(values).astype(dtype).reshape(-1)
    room = np.empty(flat.nbytes + BYTES, np.uint8)
    copy = room[-room.ctypes.data % BYTES :][: flat.nbytes].view(dtype)
    copy[:] = flat
    return copy


class _Vector(types.Type):
    def __init__(self, lane: Any) -> None:
        self.lane, self.count = lane, 8 * BYTES // lane.bitwidth
        super().__init__(f"Vector({lane})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        lane = manager.lookup(vector.lane).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def _instruction(result: Callable[..., Any] = lambda first, *_: first) -> Callable[..., Any]:
    """Compiled code calls the function without its `builder`, and gets the code that it builds.

    `result` takes the arguments' types. By default the result has the type of the first.
    """

    def register(emit: Callable[..., Any]) -> Any:
        return primitive(
            lambda _context, *given: result(*given),
            lambda _context, builder, _signature, values: emit(builder, *values),
        )(emit)

    return register


def _holds_floats(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.FloatType)


def _widened_product(builder: Any, left: Any, right: Any) -> Any:
    return builder.mul(builder.sext(left, _WIDENED), builder.sext(right, _WIDENED))


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    vector = context.get_value_type(_Vector(array_type.dtype))
    return lanes.vector_address(context, builder, array_type, array, start, vector)


def _pick(builder: Any, vector: Any, chosen: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(chosen))(list(chosen)))


@intrinsic
def load(_typing: Any, array: Any, start: Any) -> Any:
    """From a flat, contiguous array."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return _Vector(array.dtype)(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, _Vector(array.dtype)), generate


def _emit_transpose(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    def row(argument: int, number: int) -> Any:
        array, start, stride = values[argument : argument + 3]
        place = builder.add(start, builder.mul(stride, stride.type(number)))
        return _address(context, builder, signature.args[argument], array, place)

    rows, half = [builder.load(row(0, number), align=1) for number in range(WORDS)], WORDS // 2
    zips = [
        ir.VectorType(_INT32, WORDS)([first + n // 2 + n % 2 * WORDS for n in range(WORDS)])
        for first in (0, half)
    ]
    for _ in range(half.bit_length()):  # each perfect shuffle rotates the bits of a place by one
        rows = [builder.shuffle_vector(*rows[n::half], pick) for n in range(half) for pick in zips]
    for number, vector in enumerate(rows):
        builder.store(vector, row(3, number), align=1)
    return context.get_dummy_value()


@primitive(lambda *_: types.void, _emit_transpose)
def transpose(source: Array, start: int, stride: int, target: Array, at: int, step: int) -> None:
    """Copy a square of 16 by 16 floats. Its place and the distance between its rows are flat."""


@_instruction(_Vector)
def splat(builder: Any, value: Any) -> Any:
    """The int16, int32 or float32 in every lane."""
    return lanes.splat(builder, value, SHORTS if value.type == ir.IntType(16) else WORDS)


@_instruction()
def add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right) if _holds_floats(left) else builder.add(left, right)


@_instruction()
def subtract(builder: Any, left: Any, right: Any) -> Any:
    """Of floats."""
    return builder.fsub(left, right)


@_instruction()
def multiply(builder: Any, left: Any, right: Any) -> Any:
    """Of floats."""
    return builder.fmul(left, right)


@_instruction()
def divide(builder: Any, left: Any, right: Any) -> Any:
    """Of floats."""
    return builder.fdiv(left, right)


@_instruction()
def maximum(builder: Any, left: Any, right: Any) -> Any:
    """Of floats."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_instruction()
def square_root(builder: Any, floats: Any) -> Any:
    kind, name = ir.FunctionType(floats.type, [floats.type]), f"llvm.sqrt.v{WORDS}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [floats])


@_instruction()
def multiply_add(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + left * right`. Integers wrap."""
    if _holds_floats(total):
        return builder.fadd(total, builder.fmul(left, right))
    return builder.add(total, builder.mul(left, right))


@_instruction()
def relu(builder: Any, vector: Any) -> Any:
    compare = builder.fcmp_ordered if _holds_floats(vector) else builder.icmp_signed
    return builder.select(compare(">", vector, vector.type(None)), vector, vector.type(None))


@_instruction()
def minimum(builder: Any, left: Any, right: Any) -> Any:
    """Of integers."""
    return builder.select(builder.icmp_signed("<", left, right), left, right)


@_instruction()
def multiply_high(builder: Any, left: Any, right: Any) -> Any:
    """The upper halves of the products of int16 lanes."""
    product = _widened_product(builder, left, right)
    return builder.trunc(builder.lshr(product, _WIDENED([16] * SHORTS)), left.type)


def pair_products(builder: Any, shorts: Any, pairs: Any) -> Any:
    """For each int32 lane, the dot product of two neighbours in `shorts` and its own pair."""
    product = _widened_product(builder, shorts, builder.bitcast(pairs, shorts.type))
    even, odd = (_pick(builder, product, range(first, SHORTS, 2)) for first in (0, 1))
    return builder.add(even, odd)


@_instruction()
def add_pair_products(builder: Any, total: Any, shorts: Any, pairs: Any) -> Any:
    return builder.add(total, pair_products(builder, shorts, pairs))


@_instruction(lambda _ints: _Vector(types.float32))
def to_floats(builder: Any, ints: Any) -> Any:
    return builder.sitofp(ints, ir.VectorType(ir.FloatType(), WORDS))


@_instruction(lambda _floats: types.float32)
def sum_of_lanes(builder: Any, floats: Any) -> Any:
    while half := floats.type.count // 2:
        low, high = (_pick(builder, floats, range(at, at + half)) for at in (0, half))
        floats = builder.fadd(low, high)
    return builder.extract_element(floats, _INT32(0))
