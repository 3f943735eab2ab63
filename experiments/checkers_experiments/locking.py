"""One process at a time in a folder of results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def sole_use(folder: Path, doing: str, lock_name: str = ".lock") -> Iterator[None]:
    """Make the folder and hold it. The system lets go when the process ends, however it ends."""
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file, and results need a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / lock_name).acquire(timeout=0)
    except Timeout:
        raise ValueError(f"another process is {doing} in {folder}") from None
    with lock:
        yield
