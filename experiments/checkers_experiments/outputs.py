"""A command's output file, which never replaces an input or another process's result."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO

from filelock import FileLock

from checkers_agents.weights.shipped import shipped_files
from checkers_env.saving import naming_failures, replacing

Inputs = Iterable[str | Path | None]

_NAME_LENGTH = 48  # of the output's name in those made from it, which must stay within 255 bytes


class Output:
    """Refuses, before the work, a path that cannot be written or whose file would be lost.

    `overwrite` is about the file that is there now. One that appears during the work is never
    replaced: the result then goes to a spare file, and FileExistsError names that.
    """

    def __init__(self, path: Path, overwrite: bool, inputs: Inputs = ()) -> None:
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a directory, and not a file")
        if not path.parent.is_dir():
            raise FileNotFoundError(f"{path} is not a file in an existing folder")
        self.path, self._older = path, _stamp(path)
        refuse_input(path, inputs)
        if self._older and not overwrite:
            raise FileExistsError(
                f"{path} exists; --overwrite (overwrite=True in Python) replaces it"
            )
        real = path.resolve()
        token = secrets.token_hex(4)
        self.spare = real.with_name(f"{real.stem[:_NAME_LENGTH]}.partial-{token}{path.suffix}")
        self._lock = real.with_name(f".{real.name[-_NAME_LENGTH:]}.lock")
        with self._locked():  # which shows that the folder can be written
            pass

    @contextmanager
    def destination(self) -> Iterator[Path]:
        """The path to write within the block. Other commands wait for it, so keep it short."""
        with self._locked():
            is_free = _stamp(self.path) in (None, self._older)
            yield self.path if is_free else self.spare
        if not is_free:
            raise FileExistsError(
                f"another process wrote {self.path} in the meantime, and that file is kept; "
                f"this result is in {self.spare}"
            )

    def replacing(self) -> AbstractContextManager[IO[bytes]]:
        """A draft that moves to the destination once the block has ended without an error."""
        return replacing(self.path, self.destination())

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if self.path.exists() and not self.path.is_file():  # a pipe or a terminal
            yield
            return
        with naming_failures(self.path, self._lock), FileLock(self._lock):
            try:
                yield
            finally:
                with suppress(OSError):  # on Windows the release removes it
                    self._lock.unlink()


def refuse_input(path: Path, inputs: Inputs, hint: str = "") -> None:
    if not holds_data(path):
        return
    for file in (os.path.expanduser(file) for file in chain(inputs, shipped_files()) if file):  # noqa: PTH111
        if os.path.isfile(file) and path.samefile(file):  # noqa: PTH113, since any text may come
            raise FileExistsError(f"{path} is an input, so it cannot be an output too{hint}")


def holds_data(path: Path) -> bool:
    """False for a pipe, a terminal or an empty file."""
    return path.is_file() and path.stat().st_size > 0


def _stamp(path: Path) -> tuple[int, int, int] | None:
    """It changes whenever the file is written or replaced."""
    if not holds_data(path):
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
