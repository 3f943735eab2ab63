"""Keeping standard output for a command's results."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress

_STDOUT, _STDERR = 1, 2


@contextmanager
def chatter_to_stderr(strict: bool) -> Iterator[None]:
    """Divert what users' files print. If `strict`, also what their engines and libraries write."""
    with _descriptor_diverted() if strict else nullcontext(), redirect_stdout(sys.stderr):
        yield


@contextmanager
def _descriptor_diverted() -> Iterator[None]:
    _flush()
    original = os.dup(_STDOUT)
    try:
        os.dup2(_STDERR, _STDOUT)
        yield
    finally:
        _flush()
        os.dup2(original, _STDOUT)
        os.close(original)


def _flush() -> None:
    sys.stdout.flush()
    with suppress(OSError, TypeError):  # Windows has no C library under this name
        ctypes.CDLL(None).fflush(None)
