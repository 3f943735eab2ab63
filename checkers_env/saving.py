"""Writing users' files so that a failure leaves the old contents whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from checkers_env.text_files import FilePath


@contextmanager
def replacing(target: FilePath) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `target` once the block has ended without an error."""
    path = Path(target)
    if path.exists() and not path.is_file():  # a pipe or a terminal cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        if error.filename != str(draft):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(target)) from None
    finally:
        if draft.exists():
            draft.unlink()


def file_kind(path: FilePath, *kinds: str) -> str:
    """The ending of a file's name, such as "png". ValueError unless it is one of `kinds`."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in kinds:
        *others, last = (f".{known}" for known in kinds)
        endings = f"{', '.join(others)} or {last}" if others else last
        raise ValueError(f"cannot write {os.fspath(path)}: its name must end in {endings}")
    return kind
