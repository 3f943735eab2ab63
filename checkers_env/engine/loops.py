"""Kernels that call a function of one game over a range of games."""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from checkers_env.engine.compiling import INDEX_BITS, kernel, primitive, source_digest

# Given as a loop's `start`, it runs nothing, and saves the call in the words at the address `stop`.
SAVE_CALL = -1
SAVED_WORDS = 1024

_WORD, _STATUS = ir.IntType(64), ir.IntType(32)
_RESUME = ir.FunctionType(_STATUS, [_WORD] * 3)  # takes the saved words' address, start and stop


@cache
def looped(body: Callable[..., None]) -> Callable[..., None]:
    """A kernel that calls `body(index, rule_masks[0], *arguments)` over a range of indices."""

    def loop(start: int, stop: int, rule_masks: Any, *arguments: Any) -> None:
        if start == SAVE_CALL:
            _save_call(stop)
            return
        for index in range(start, stop):
            body(index & INDEX_BITS, rule_masks[0], *arguments)

    return _kernel_for(body, loop, body.__module__)


def specialized(body: Callable[..., None], rule_masks: Any, stride: int) -> Callable[..., None]:
    """Like `looped`, for every `stride`-th index, with one rule set compiled in as constants."""

    def loop(start: int, stop: int, *arguments: Any) -> None:
        if start == SAVE_CALL:
            _save_call(stop)
            return
        for index in range(start, stop):
            body(stride * index & INDEX_BITS, rule_masks[0], *arguments)

    return _kernel_for(body, loop, hashlib.sha256(rule_masks.tobytes()).hexdigest()[:12])


def _kernel_for(body: Any, loop: Callable[..., None], label: str) -> Callable[..., None]:
    loop.__module__ = body.__module__
    loop.__qualname__ = f"{label}.{body.__name__}_{source_digest(__name__)[:6]}"
    return kernel(loop)


def _emit_save_call(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    """Saves the loop's arguments, behind the address of a new function that calls it with them."""
    loop = builder.function
    result, exception, _start, _stop, *arguments = loop.args  # as Numba calls its functions
    resume = ir.Function(builder.module, _RESUME, f"{loop.name}.resume")
    resume.linkage = "internal"
    saved = cgutils.make_anonymous_struct(builder, [builder.ptrtoint(resume, _WORD), *arguments])
    assert context.get_abi_sizeof(saved.type) <= 8 * SAVED_WORDS
    builder.store(saved, builder.inttoptr(values[0], saved.type.as_pointer()))

    inner, (address, start, stop) = ir.IRBuilder(resume.append_basic_block()), resume.args
    loaded = inner.load(inner.inttoptr(address, saved.type.as_pointer()))
    unread = [inner.alloca(output.type.pointee) for output in (result, exception)]
    given = cgutils.unpack_tuple(inner, loaded)[1:]
    inner.ret(inner.call(loop, [*unread, start, stop, *given], attrs=("noinline",)))
    return context.get_dummy_value()


@primitive(lambda *_: types.none, _emit_save_call)
def _save_call(address: int) -> None:
    raise NotImplementedError


def _emit_resume_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    words = context.make_array(signature.args[0])(context, builder, values[0]).data
    resume = builder.inttoptr(builder.load(words), _RESUME.as_pointer())
    status = builder.call(resume, [builder.ptrtoint(words, _WORD), *values[1:]])
    return builder.icmp_signed("==", status, _STATUS(0))


@primitive(lambda *_: types.boolean, _emit_resume_call)
def resume_call(saved: Any, start: int, stop: int) -> bool:
    """From a kernel on any thread, make a saved call for this range. False if it raised.

    The arrays that the loop was given must still exist.
    """
    raise NotImplementedError
