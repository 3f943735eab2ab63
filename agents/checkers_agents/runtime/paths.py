"""Paths as users type them."""

import os
from pathlib import Path


def user_path(name: str | os.PathLike[str]) -> Path:
    """Expand a leading `~`. As in a shell, `~name` is left alone if there is no such user."""
    if "\0" in os.fspath(name):
        raise ValueError(f"a path cannot hold a null character, as {os.fspath(name)!r} does")
    return Path(os.path.expanduser(name))  # noqa: PTH111, since `Path.expanduser` would raise


def full_path(name: str | os.PathLike[str]) -> Path:
    """The absolute, resolved path. Unlike `Path.resolve`, it tolerates symlink loops."""
    return Path(os.path.realpath(user_path(name)))
