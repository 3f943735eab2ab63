"""Single machine instructions on signed 64-bit words. All but the two bit scans take lanes too.

Each has a Python body too, which documents it and runs wherever kernels are interpreted.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from checkers_env.engine.compiling import Function, inlined, primitive
from checkers_env.engine.lanes import word_or_lanes

SCRATCH_WORDS = 250

_WORD = ir.IntType(64)
_ALL_BITS = 2**64 - 1
_ZERO_IS_DEFINED = ir.IntType(1)(0)


def signed(value: int) -> int:
    """The low 64 bits of a Python integer, as a signed word."""
    return ((value + 2**63) & _ALL_BITS) - 2**63


def _instruction(emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """In compiled code, replace the function with what `emit(builder, *words)` builds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed = zip(values, signature.args, strict=True)
        return emit(
            builder, *(context.cast(builder, *pair, signature.return_type) for pair in typed)
        )

    return primitive(lambda _context, *given: word_or_lanes(*given), generate)


def _llvm(builder: Any, name: str, bits: Any) -> Any:
    """An intrinsic of one operand. The builder's own methods take no vectors."""
    suffix = f"v{bits.type.count}i64" if isinstance(bits.type, ir.VectorType) else "i64"
    kind = ir.FunctionType(bits.type, [bits.type])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), [bits]
    )


@_instruction(lambda _builder, word: word)
def widened(number: int) -> int:
    """A narrow field as a word. Numba would compile a callee again for each width that it gets."""
    return int(number)


@_instruction(lambda builder, bits: _llvm(builder, "ctpop", bits))
def count(bits: int) -> int:
    return (int(bits) & _ALL_BITS).bit_count()


@_instruction(lambda builder, bits: builder.cttz(bits, _ZERO_IS_DEFINED))
def lowest(bits: int) -> int:
    """The index of the lowest set bit, or 64."""
    return (int(bits) & -int(bits)).bit_length() - 1 if bits else 64


@_instruction(lambda builder, bits: builder.sub(_WORD(63), builder.ctlz(bits, _ZERO_IS_DEFINED)))
def highest(bits: int) -> int:
    """The index of the highest set bit, or -1."""
    return (int(bits) & _ALL_BITS).bit_length() - 1


@_instruction(lambda builder, bits: _llvm(builder, "bitreverse", bits))
def reverse(bits: int) -> int:
    return signed(int(f"{int(bits) & _ALL_BITS:064b}"[::-1], 2))


@_instruction(lambda builder, bits, places: builder.shl(bits, places))
def shift_left(bits: int, places: int) -> int:
    return signed(int(bits) << int(places))


@_instruction(lambda builder, bits, places: builder.lshr(bits, places))
def shift_right(bits: int, places: int) -> int:
    """Shifts in zeros, where `>>` would copy the sign."""
    return signed((int(bits) & _ALL_BITS) >> int(places))


@_instruction(lambda builder, left, right: builder.add(left, right))
def wrapping_add(left: int, right: int) -> int:
    return signed(int(left) + int(right))


@_instruction(lambda builder, left, right: builder.mul(left, right))
def wrapping_multiply(left: int, right: int) -> int:
    return signed(int(left) * int(right))


@primitive(
    lambda _context: types.CPointer(types.int64),
    lambda _context, builder, *_: cgutils.alloca_once(builder, _WORD, size=SCRATCH_WORDS),
)
def scratch() -> list[int]:
    """Uninitialised words on the caller's stack. Unlike an array, a CUDA thread can have them."""
    return [0] * SCRATCH_WORDS


@inlined
def bit(index: int) -> int:
    return shift_left(1, index)


@inlined
def without_lowest(bits: int) -> int:
    return bits & wrapping_add(bits, -1)
