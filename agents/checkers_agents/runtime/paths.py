"""Paths as users type them."""

import os
from pathlib import Path


def user_path(name: str | os.PathLike[str]) -> Path:
    """With a leading `~` expanded. As in a shell, one that is nobody's home stays as it is."""
    if "\0" in os.fspath(name):
        raise ValueError(f"a path cannot hold a null character, as {os.fspath(name)!r} does")
    return Path(os.path.expanduser(name))  # noqa: PTH111, since `Path.expanduser` would raise


def full_path(name: str | os.PathLike[str]) -> Path:
    """The same from any folder. Unlike `Path.resolve`, it survives links that run in a circle."""
    return Path(os.path.realpath(user_path(name)))
