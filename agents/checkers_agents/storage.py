"""Writing files so that a crash or a full disk leaves the old contents whole."""

import os
from pathlib import Path


def write_atomically(path: Path, contents: bytes) -> None:
    """Write beside `path`, then rename. The caller makes sure that it is the only writer."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"could not write {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
