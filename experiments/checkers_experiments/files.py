"""Which files a command reads, so that it neither writes over one nor misses a change in one."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any

from checkers_agents.paths import find_weights, shipped_files
from checkers_env.options import split_options

_opened: ContextVar[dict[str, bool] | None] = ContextVar("opened", default=None)


def check_output(
    path: Path, overwrite: bool, inputs: Iterable[str | Path | None] = (), hint: str = ""
) -> None:
    """Refuse, before the work, a path that cannot be written or whose file would be lost."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a directory, and not a file")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path} is not a file in an existing folder")
    if not holds_data(path):
        return
    for file in (os.path.expanduser(file) for file in chain(inputs, shipped_files()) if file):  # noqa: PTH111
        if os.path.isfile(file) and path.samefile(file):  # noqa: PTH113, since any text may come
            raise FileExistsError(f"{path} is an input, so it cannot be an output too{hint}")
    if not overwrite:
        raise FileExistsError(f"{path} exists; --overwrite (overwrite=True in Python) replaces it")


def holds_data(path: Path) -> bool:
    """Not so a pipe, a terminal or an empty file."""
    return path.is_file() and path.stat().st_size > 0


def files_named(agent: str) -> list[str]:
    """All in an agent's name that may be a file: its weights, its code and its options' values."""
    with suppress(ValueError, OSError):  # an object's description may be any text
        base, options = split_options(agent)
        return [str(part) for part in (base, find_weights(base), *options.values()) if part]
    return []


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
