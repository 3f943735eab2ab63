"""What users give us, on its way to a terminal, a picture or the file system."""

import os
from pathlib import Path

from checkers_env.text_files import FilePath


def printable(text: str, keep: str = "") -> str:
    """A terminal obeys control characters, and no font or SVG file can hold them."""
    return "".join(
        character if character.isprintable() or character in keep else " " for character in text
    )


def user_path(path: FilePath) -> Path:
    """With ~ expanded. `Path.expanduser` raises RuntimeError for a name such as ~game.pdn."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
