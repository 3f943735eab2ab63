"""How Python functions become kernels, and how kernels are cached on disk."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime nothing can allocate, and arrays are passed with no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_FIRST_PARTY_IMPORT = re.compile(rb"^from (checkers_[\w.]+) import", re.MULTILINE)


def inlined(function: Function) -> Function:
    """Let compiled code, on any device, call `function`. Its body is copied into the caller."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def outlined(function: Function) -> Function:
    """Like `inlined`, for a function too large or too rarely run to be worth copying."""
    return register_jitable(**_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Compile `function` for calls from Python. It runs on the CPU and releases the GIL."""
    return _cached(function, **_OPTIONS)


def float_kernel(function: Function) -> Function:
    """Like `kernel`, but it may allocate, and may reorder its sums so that they vectorize."""
    return _cached(function, fastmath=True, error_model="numpy")


def _cached(function: Function, **options: Any) -> Function:
    # Numba names cache files after the function and watches only the file that defines it. With
    # the digest in the name, a change to a callee in another file is noticed too.
    function.__qualname__ += "_" + source_digest(function.__module__)
    try:
        compiled = njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # no folder is writable
        compiled = njit(nogil=True, **options)(function)
    _notice.kernels.add(compiled)
    return cast(Function, compiled)


@cache
def looped(body: Callable[..., None]) -> Callable[..., None]:
    """A kernel that calls `body(index, rule_masks[0], *arguments)` over a range of indices."""

    def loop(start: int, stop: int, rule_masks: Any, *arguments: Any) -> None:
        for index in range(max(start, 0), stop):  # known not to be negative, an index is cheaper
            body(index, rule_masks[0], *arguments)

    loop.__module__, loop.__qualname__ = body.__module__, f"{body.__module__}.{body.__name__}"
    return kernel(loop)


@cache
def source_digest(module: str) -> str:
    """A digest of a module's source and of all the project's modules that it draws on."""
    sources: dict[str, bytes] = {}
    pending = [module, __name__]
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name], imported = _read_module(name)
            pending += imported
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()[:12]


@cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """A loaded module's source, and the project's modules that it imports at its top level."""
    module = sys.modules.get(name)
    path = getattr(module, "__file__", None)
    if path is None or not Path(path).is_file():
        return b"", []
    source = Path(path).read_bytes()
    imported = [match.decode() for match in _FIRST_PARTY_IMPORT.findall(source)]
    imported += [
        value.__name__
        for value in vars(module).values()
        if isinstance(value, ModuleType)
        and value.__name__.startswith("checkers_")
        and not value.__name__.startswith(f"{name}.")  # which of these are loaded varies by run
    ]
    return source, imported


class _CompileNotice(event.Listener):
    """Explains the pause, once, when one of our kernels is not in the cache."""

    def __init__(self) -> None:
        self.kernels: set[object] = set()
        self.shown = False

    def on_start(self, compiling: Any) -> None:
        if not self.shown and compiling.data["dispatcher"] in self.kernels:
            self.shown = True
            print("checkers-env: compiling kernels; later runs reuse them.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
