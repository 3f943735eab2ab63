"""Threads that clear their games' rows together.

A GPU runs threads in warps of 32, and merges a warp's stores only if they are neighbours in memory.
Each thread clearing its own row would take several times as long as the rules do. On a CPU, a warp
is one thread, and all of this compiles to the plain loop.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from checkers_env.engine.compiling import inlined, primitive
from checkers_env.engine.records import Array

_WARP_SIZE = 32
_WORD, _MEMBERS = ir.IntType(64), ir.IntType(32)


def _emit_sync(_context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
    if not builder.module.triple.startswith("nvptx"):
        return _WORD(1)
    kind = ir.FunctionType(ir.VoidType(), [_MEMBERS])
    barrier = cgutils.get_or_insert_function(builder.module, kind, "llvm.nvvm.bar.warp.sync")
    builder.call(barrier, [_MEMBERS(-1)])
    return _WORD(_WARP_SIZE)


@primitive(lambda _context: types.int64, _emit_sync)
def _sync_warp() -> int:
    """Wait for the warp's other threads and for what they wrote. Returns a warp's size."""
    return 1


@inlined
def clear_row(rows: Array, index: int) -> None:
    """On a GPU, a launch must have a thread for each row, and each must make this call."""
    size = _sync_warp()
    first = index & -size
    threads = 1 if size == 1 else min(size, len(rows) - first)
    for row in range(first, first + threads):
        cells, column = rows[row], index - first
        while column < len(cells):  # a `range` with this step would cost a division
            cells[column] = 0
            column += threads
    _sync_warp()
