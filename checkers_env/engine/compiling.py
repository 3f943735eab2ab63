"""How Python functions become kernels, and how kernels are cached on disk."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import event
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import is_jitted, lower_builtin, register_jitable

from checkers_env.engine.linking import HelperPipeline, KernelPipeline

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime nothing can allocate, and arrays are passed with no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INDEX_BITS = 2**32 - 1  # masking shows LLVM that an index does not count from the end
_FIRST_PARTY_IMPORT = re.compile(rb"^from (checkers_[\w.]+) import", re.MULTILINE)


def inlined(function: Function) -> Function:
    """Let compiled code, on any device, call `function`. Its body is copied into the caller."""
    return register_jitable(forceinline=True, pipeline_class=HelperPipeline, **_OPTIONS)(function)


def outlined(function: Function) -> Function:
    """Like `inlined`, for a function so large that LLVM had better decide whether to copy it."""
    return register_jitable(forceinline=False, pipeline_class=HelperPipeline, **_OPTIONS)(function)


def primitive(
    result: Callable[..., Any], emit: Callable[..., Any]
) -> Callable[[Function], Function]:
    """In compiled code, replace the function with what `emit` builds. Its body runs elsewhere.

    Unlike an overload, this compiles no function of its own for each set of argument types.

    Args:
        result: From the typing context and the arguments' types, to the result's.
        emit: Takes the target context, the builder, the signature and the arguments.
    """

    def register(function: Function) -> Function:
        class Typing(AbstractTemplate):
            key = function

            def generic(self, arguments: Any, _keywords: Any) -> Any:
                plain = [types.unliteral(argument) for argument in arguments]
                return result(self.context, *plain)(*plain)

        infer_global(function, types.Function(Typing))
        lower_builtin(function, types.VarArg(types.Any))(emit)
        return function

    return register


def kernel(function: Function) -> Function:
    """Compile `function` for calls from Python. It runs on the CPU and releases the GIL."""
    return _cached(function, pipeline_class=KernelPipeline, **_OPTIONS)


def name_for_cache(function: Callable[..., Any], module: str, name: str) -> None:
    """Numba names cache files after a function, and watches only the file that defines it.

    With the digest in the name, a change to a callee in another file is noticed too.
    """
    function.__module__, function.__qualname__ = module, f"{name}_{source_digest(module)}"


def _cached(function: Function, **options: Any) -> Function:
    name_for_cache(function, function.__module__, function.__qualname__)
    compiled = njit(nogil=True, **options)(function)
    if is_jitted(compiled):  # it is not under NUMBA_DISABLE_JIT
        cache_on_disk(compiled)
    _notice.kernels.add(compiled)
    return cast(Function, compiled)


def cache_on_disk(dispatcher: Any) -> None:
    """Numba's `cache=True`, except that a damaged or unwritable cache only costs a compile.

    Numba raises from both, and has no public hook, so this wraps the dispatcher's private cache.
    """
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # no folder is writable
        return
    store = dispatcher._cache
    load, save = store.load_overload, store.save_overload

    def load_or_discard(*arguments: Any) -> Any:
        try:
            return load(*arguments)
        except Exception:  # unpickling a damaged file can raise anything
            # The data goes with the index, or a new index could point at another signature's code.
            for path in Path(store.cache_path).glob(f"{store._impl.filename_base}.*"):
                with suppress(OSError):
                    path.unlink()
            return None

    def save_if_possible(*arguments: Any) -> None:
        try:
            save(*arguments)
        except Exception as error:  # a save reads the index, which may be damaged and read-only
            _announce_unsaved(getattr(error, "strerror", None) or "its files are damaged")

    store.load_overload, store.save_overload = load_or_discard, save_if_possible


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


@cache
def announce_compiling() -> None:
    """Explains the pause, once."""
    print("checkers-env: compiling kernels; later runs reuse them.", file=sys.stderr)


@cache
def _announce_unsaved(cause: str) -> None:
    print(
        f"checkers-env: cannot write the kernel cache ({cause}), so the next run compiles again. "
        "NUMBA_CACHE_DIR can name another folder.",
        file=sys.stderr,
    )


class _CompileNotice(event.Listener):
    """Hears when one of our kernels is not in the cache."""

    def __init__(self) -> None:
        self.kernels: set[object] = set()

    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] in self.kernels:
            announce_compiling()

    def on_end(self, compiling: Any) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
