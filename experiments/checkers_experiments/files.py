"""Which files a command reads, so that it neither writes over one nor misses a change in one."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_opened: ContextVar[dict[str, bool] | None] = ContextVar("opened", default=None)


@contextmanager
def files_opened() -> Iterator[dict[str, bool]]:
    """Each file that Python opens in this thread, and whether it was only read.

    What a C library or another process opens is not seen.
    """
    opened: dict[str, bool] = {}
    token = _opened.set(opened)
    try:
        yield opened
    finally:
        _opened.reset(token)


def _note_opened(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (opened := _opened.get()) is not None:
        file, only_read = str(arguments[0]), not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        opened[file] = opened.get(file, True) and only_read


sys.addaudithook(_note_opened)
