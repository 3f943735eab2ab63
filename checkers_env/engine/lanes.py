"""Lanes: the words of four games in one SIMD vector, so that an instruction works on them all.

The rules are written once, for words. Given lanes in place of words, the same functions compile to
vector code. The operators defined below work lane by lane, a comparison gives 1 or 0, and a word
stands for itself in every lane. Negate a condition by `== 0`, since `~` flips all its bits. Only
control flow and memory need the functions below, whose bodies say what they do for a word.

The vectors are LLVM's own and name no processor's instructions, so LLVM fits them to whatever
registers the CPU has.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from checkers_env.engine.compiling import inlined, primitive
from checkers_env.engine.records import Array

LANES = 4

Value = TypeVar("Value")

_INT32, _WORD = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANES)
_WHOLE = (types.Integer, types.Boolean)


class _Lanes(types.Type):
    """Of words, or of references to records."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Lanes({item})")

    def unify(self, _context: Any, other: Any) -> Any:
        return self if isinstance(other, _WHOLE) else None


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        item = manager.lookup(lanes.item).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(item, LANES))


WORDS = _Lanes(types.int64)


def word_or_lanes(*given: Any) -> Any:
    """The type of what is computed from values of these types."""
    return WORDS if WORDS in given else types.int64


def splat(builder: Any, value: Any, count: int) -> Any:
    """An LLVM vector with `value` in every lane."""
    vector = builder.insert_element(
        ir.VectorType(value.type, count)(ir.Undefined), value, _INT32(0)
    )
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, count)(None))


def vector_address(
    context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any
) -> Any:
    """A pointer to a `vector` at `start` in a flat, contiguous array of the type `kind`."""
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        items = context.get_abi_sizeof(vector) * 8 // kind.dtype.bitwidth
        for index in (start, builder.add(start, start.type(items - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [start]), vector.as_pointer())


@lower_cast(types.Integer, _Lanes)
@lower_cast(types.IntegerLiteral, _Lanes)
@lower_cast(types.Boolean, _Lanes)
def _cast(context: Any, builder: Any, kind: Any, _lanes: Any, value: Any) -> Any:
    return splat(builder, context.cast(builder, value, kind, types.int64), LANES)


def _define(operation: Callable[..., Any], emit: Callable[..., Any], arity: int = 2) -> None:
    class Typing(AbstractTemplate):
        key = operation

        def generic(self, given: Any, _keywords: Any) -> Any:
            return WORDS(*[WORDS] * arity) if WORDS in given else None

    infer_global(operation, types.Function(Typing))
    lower_builtin(operation, *[_Lanes] * arity)(
        lambda _c, builder, _s, values: emit(builder, *values)
    )


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.zext(
        builder.icmp_signed(sign, left, right), _VECTOR
    )


_define(operator.invert, ir.IRBuilder.not_, arity=1)
for _operations, _emit in {
    (operator.and_, operator.iand): ir.IRBuilder.and_,
    (operator.or_, operator.ior): ir.IRBuilder.or_,
    (operator.xor, operator.ixor): ir.IRBuilder.xor,
    (operator.add, operator.iadd): ir.IRBuilder.add,
    (operator.sub,): ir.IRBuilder.sub,
    (operator.lshift,): ir.IRBuilder.shl,
    (operator.rshift,): ir.IRBuilder.ashr,
    (operator.eq,): _comparison("=="),
    (operator.ne,): _comparison("!="),
    (operator.lt,): _comparison("<"),
    (operator.gt,): _comparison(">"),
    (operator.ge,): _comparison(">="),
}.items():
    for _operation in _operations:
        _define(_operation, _emit)


def _is_tuple(kind: Any) -> bool:
    return isinstance(kind, types.BaseTuple)


def _with_items(kind: Any, items: Sequence[Any]) -> Any:
    return types.BaseTuple.from_types(items, getattr(kind, "instance_class", None))


def _one_lane(kind: Any) -> Any:
    if _is_tuple(kind):
        return _with_items(kind, [_one_lane(item) for item in kind])
    return kind.item if isinstance(kind, _Lanes) else kind


def _all_lanes(kind: Any) -> Any:
    if _is_tuple(kind):
        return _with_items(kind, [_all_lanes(item) for item in kind])
    return WORDS if isinstance(kind, _WHOLE) else kind if kind == types.none else _Lanes(kind)


def _mapped(context: Any, builder: Any, result: Any, make: Callable[..., Any], *pairs: Any) -> Any:
    """`make(result, *pairs)` for pairs of a type and a value, item by item if they are tuples."""
    if not _is_tuple(result):
        return make(result, *pairs)
    parts = [zip(kind, cgutils.unpack_tuple(builder, value), strict=True) for kind, value in pairs]
    items = [
        _mapped(context, builder, item, make, *own)
        for item, *own in zip(result, *parts, strict=True)
    ]
    return context.make_tuple(builder, result, items)


def _is_set(builder: Any, value: Any) -> Any:
    return builder.icmp_unsigned("!=", value, value.type(None))


def _set_lanes(builder: Any, lanes: Any) -> Any:
    """One bit a lane."""
    return builder.bitcast(_is_set(builder, lanes), ir.IntType(LANES))


def _type_of_where(context: Any, condition: Any, one: Any, other: Any) -> Any:
    if _is_tuple(one):
        pairs = zip(one, other, strict=True)
        return _with_items(one, [_type_of_where(context, condition, *pair) for pair in pairs])
    return word_or_lanes(condition, one, other)


def _emit_where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    def select(result: Any, *pairs: Any) -> Any:
        one, other = (context.cast(builder, value, kind, result) for kind, value in pairs)
        return builder.select(_is_set(builder, values[0]), one, other)

    choices = zip(signature.args[1:], values[1:], strict=True)
    return _mapped(context, builder, signature.return_type, select, *choices)


@primitive(_type_of_where, _emit_where)
def where(condition: int, one: Value, other: Value) -> Value:
    """Of words, or of tuples of words. Both are computed."""
    return one if condition else other


def _emit_like(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.cast(builder, values[1], signature.args[1], signature.return_type)


@primitive(lambda _context, *given: word_or_lanes(*given), _emit_like)
def like(_model: int, word: int) -> int:
    """`word` in as many lanes as the model has, for a tuple whose items must all be alike."""
    return word


def _emit_any(_context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _is_set(builder, _set_lanes(builder, *values) if WORDS in signature.args else values[0])


@primitive(lambda *_: types.boolean, _emit_any)
def any_lane(condition: int) -> bool:
    return bool(condition)


def _emit_maybe(_context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return cgutils.true_bit if WORDS in signature.args else _is_set(builder, values[0])


@primitive(lambda *_: types.boolean, _emit_maybe)
def maybe(condition: int) -> bool:
    """Always true for lanes. It guards work that is cheaper for them than a mispredicted branch."""
    return bool(condition)


def _lane_signature(typing: Any, function: Any, given: Sequence[Any]) -> Any:
    return typing.resolve_function_type(function, tuple(map(_one_lane, given)), {})


def _call(context: Any, builder: Any, function: Any, pairs: Sequence[Any], lane: Any) -> Any:
    """The type and the value that `function` gives for one lane of its arguments."""

    def extract(_item: Any, pair: Any) -> Any:
        return builder.extract_element(pair[1], lane) if isinstance(pair[0], _Lanes) else pair[1]

    signature = _lane_signature(context.typing_context, function, [kind for kind, _ in pairs])
    arguments = []
    for (kind, value), wanted in zip(pairs, signature.args, strict=True):
        own = _mapped(context, builder, _one_lane(kind), extract, (kind, value))
        arguments.append(context.cast(builder, own, _one_lane(kind), wanted))
    return signature.return_type, context.get_function(function, signature)(builder, arguments)


def _inserted(builder: Any, vector: Any, value: Any, lane: Any) -> Any:
    """Left to itself, LLVM inserts through the stack, where a wide load waits for narrow stores."""
    builder._insert(frozen := ir.Instruction(builder.block, value.type, "freeze", [value]))
    if isinstance(lane, ir.Constant):
        return builder.insert_element(vector, frozen, lane)
    chosen = splat(builder, builder.zext(lane, _WORD), LANES)
    is_chosen = builder.icmp_unsigned("==", chosen, _VECTOR(list(range(LANES))))
    return builder.select(is_chosen, splat(builder, frozen, LANES), vector)


def _with_lane(context: Any, builder: Any, kind: Any, whole: Any, lane: Any, part: Any) -> Any:
    def insert(result: Any, old: Any, new: Any) -> Any:
        if result == types.none:
            return old[1]
        value = context.cast(builder, new[1], new[0], _one_lane(result))
        return _inserted(builder, old[1], value, lane) if isinstance(result, _Lanes) else value

    return _mapped(context, builder, kind, insert, (kind, whole), part)


def _has_lanes(given: Sequence[Any]) -> bool:
    return any(_has_lanes(kind) if _is_tuple(kind) else isinstance(kind, _Lanes) for kind in given)


def _type_of_by_lane(context: Any, function: Any, *given: Any) -> Any:
    result = _lane_signature(context, function, given).return_type
    return _all_lanes(result) if _has_lanes(given) else result


def _emit_by_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (function, _), *pairs = zip(signature.args, values, strict=True)
    if not _has_lanes(signature.args):
        return _call(context, builder, function, pairs, None)[1]
    result = context.get_constant_null(signature.return_type)
    for lane in map(_INT32, range(LANES)):
        part = _call(context, builder, function, pairs, lane)
        result = _with_lane(context, builder, signature.return_type, result, lane, part)
    return result


@primitive(_type_of_by_lane, _emit_by_lane)
def by_lane(function: Callable[..., Value], *arguments: Any) -> Value:
    """Call a function of words for each lane: to read or write memory, or to look in a table."""
    return function(*arguments)


def _type_of_by_lane_if(context: Any, condition: Any, default: Any, *_rest: Any) -> Any:
    return _type_of_where(context, condition, default, default)


def _emit_by_lane_if(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (condition, chosen), default, (function, _), *pairs = zip(signature.args, values, strict=True)
    kind = signature.return_type
    first = _mapped(
        context,
        builder,
        kind,
        lambda to, pair: context.cast(builder, pair[1], pair[0], to),
        default,
    )
    result = cgutils.alloca_once_value(builder, first)
    left = _set_lanes(builder, chosen) if condition == WORDS else _is_set(builder, chosen)
    waiting = cgutils.alloca_once_value(builder, builder.zext(left, _INT32))
    test, call, done = (builder.append_basic_block(name) for name in ("test", "call", "done"))
    builder.branch(test)
    builder.position_at_end(test)
    left = builder.load(waiting)
    builder.cbranch(_is_set(builder, left), call, done)
    builder.position_at_end(call)
    lane = builder.cttz(left, cgutils.true_bit)
    part = _call(context, builder, function, pairs, lane)
    builder.store(_with_lane(context, builder, kind, builder.load(result), lane, part), result)
    builder.store(builder.and_(left, builder.sub(left, _INT32(1))), waiting)
    builder.branch(test)
    builder.position_at_end(done)
    return builder.load(result)


@primitive(_type_of_by_lane_if, _emit_by_lane_if)
def by_lane_if(
    condition: int, default: Value, function: Callable[..., Value], *arguments: Any
) -> Value:
    """`by_lane` for a rule that few games need. The other lanes get `default`."""
    return function(*arguments) if condition else default


@inlined
def at(array: Array, index: int) -> Any:
    """`array[index]`, which for lanes of indices gives lanes of numbers or of records."""
    return by_lane(operator.getitem, array, index)


def _emit_consecutive(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    lanes = _VECTOR(ir.Undefined)
    for lane in range(LANES):
        number = builder.add(values[0], _WORD(lane), flags=["nsw"])
        lanes = builder.insert_element(lanes, number, _INT32(lane))
    return lanes


@primitive(lambda *_: WORDS, _emit_consecutive)
def consecutive(first: int) -> int:
    """Lanes that count up from `first`. This and the next three exist only in compiled code."""
    raise NotImplementedError


def _emit_least_bytes(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    one, other = (builder.bitcast(v, ir.VectorType(ir.IntType(8), 8 * LANES)) for v in values)
    least = builder.select(builder.icmp_unsigned("<", one, other), one, other)
    return builder.bitcast(least, _VECTOR)


@primitive(lambda *_: WORDS, _emit_least_bytes)
def least_bytes(one: int, other: int) -> int:
    """The smaller of each pair of unsigned bytes."""
    raise NotImplementedError


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(
        vector_address(context, builder, signature.args[0], values[0], values[1], _VECTOR), align=1
    )


@primitive(lambda *_: WORDS, _emit_load)
def load_lanes(words: Array, start: int) -> int:
    raise NotImplementedError


def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = vector_address(context, builder, signature.args[0], values[0], values[1], _VECTOR)
    builder.store(values[2], address, align=1)
    return context.get_dummy_value()


@primitive(lambda *_: types.none, _emit_store)
def store_lanes(array: Array, start: int, lanes: int) -> None:
    """Write their 32 bytes, whatever the array's type. `start` counts through all its rows."""
    raise NotImplementedError


def _emit_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, item, offset = values
    items = context.make_array(signature.args[0])(context, builder, array).data
    start = builder.bitcast(builder.gep(items, [item]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[_INT32] * 3])
    instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    # The first-level cache can wait for too few lines at once to keep up with the stores.
    to_read, into_second_level, as_data = map(_INT32, (0, 2, 1))
    builder.call(instruction, [builder.gep(start, [offset]), to_read, into_second_level, as_data])
    return context.get_dummy_value()


@primitive(lambda *_: types.none, _emit_prefetch)
def prefetch(array: Array, item: int, offset: int) -> None:
    """Ask for the cache line so many bytes after an item, which may lie past the array's end.

    Items are counted through all the rows of a contiguous array.
    """
