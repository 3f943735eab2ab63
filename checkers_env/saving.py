"""Writing files so that a crash or a full disk leaves the old contents whole."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from checkers_env.text_files import FilePath

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
_NAME_LENGTH = 48  # of a target's name in its draft's, which must stay within 255 bytes
_TOKEN_BYTES = 8
_IN_USE = (5, 32)  # Windows' "access denied" and "sharing violation"
_SECONDS_FOR_READERS, _POLL_SECONDS = 5.0, 0.02


class FileInUseError(PermissionError):
    """Windows neither replaces nor moves a file that any program has open or mapped."""


@contextmanager
def replacing(
    target: FilePath, destination: AbstractContextManager[Path] | None = None
) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `target` once the block has ended without an error.

    Until then it is a hidden draft beside it, which only a killed process leaves behind.
    A `destination` is entered for the move, and may give another path in that folder.
    """
    path = Path(target)
    if path.exists() and not path.is_file():  # a pipe or a terminal cannot be replaced
        with naming_failures(target), path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(_draft_name(path.name[-_NAME_LENGTH:], secrets.token_hex(_TOKEN_BYTES)))
    try:
        with naming_failures(target, draft):
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
            with destination or nullcontext(path) as final:
                move_over(draft, final.resolve())
    finally:
        with suppress(OSError):
            draft.unlink()
    _sync_folder(path.parent)


def write_atomically(target: FilePath, contents: bytes) -> None:
    with replacing(target) as file:
        file.write(contents)


def move_over(source: Path, target: Path) -> None:
    """`Path.replace`, which on Windows waits a little for readers and virus scanners to finish."""
    deadline = time.monotonic() + _SECONDS_FOR_READERS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
        if time.monotonic() > deadline:
            message = f"could not write {target}: it is open in another program, or read-only"
            raise FileInUseError(errno.EACCES, message)
        time.sleep(_POLL_SECONDS)


def discard_drafts(folder: Path, targets: str = "*") -> None:
    """Remove the drafts of the files that match `targets`, which no one may be writing now."""
    for draft in folder.glob(_draft_name(targets, "[0-9a-f]" * 2 * _TOKEN_BYTES)):
        draft.unlink(missing_ok=True)


def append_whole(file: IO[bytes], contents: bytes) -> None:
    """Add all of `contents` to an unbuffered file, or on an error none."""
    written = 0
    try:
        with naming_failures(file.name):
            while written < len(contents):
                written += file.write(contents[written:])
    except OSError:
        with suppress(OSError):  # a pipe cannot take anything back
            file.truncate(file.seek(-written, os.SEEK_CUR))
        raise


@contextmanager
def naming_failures(target: FilePath, draft: Path | None = None) -> Iterator[None]:
    """The system's error for a full disk names no file, so put `target` in it."""
    try:
        yield
    except OSError as error:
        nameless = error.filename is None and error.errno in _DISK_FAULTS
        if not nameless and (draft is None or error.filename != str(draft)):
            raise
        message = f"could not write {target}: {error.strerror}"
        raise OSError(error.errno, message) from None


def file_kind(path: FilePath, *kinds: str) -> str:
    """The ending of a file's name, such as "png". ValueError unless it is one of `kinds`."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in kinds:
        *others, last = (f".{known}" for known in kinds)
        endings = f"{', '.join(others)} or {last}" if others else last
        raise ValueError(f"cannot write {os.fspath(path)}: its name must end in {endings}")
    return kind


def _draft_name(target: str, token: str) -> str:
    return f".{target}.{token}.draft"


def _sync_folder(folder: Path) -> None:
    """So that renames outlast a power cut in the order in which they were made."""
    with suppress(OSError):  # not every system can do this
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
