"""Command lines as users type them: for a POSIX shell, or on Windows for cmd and PowerShell."""

import os
import re
import shlex
from collections.abc import Iterable

_ON_WINDOWS = os.name == "nt"
_SAFE_ON_WINDOWS = re.compile(r"[\w\\/:.+-]+")


def split_command(command: str) -> list[str]:
    """On Windows, a backslash or an apostrophe is part of a name. ValueError for an open quote."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if _ON_WINDOWS:
        words.quotes, words.escape = '"', ""
    return list(words)


def join_command(words: Iterable[str]) -> str:
    """The inverse of `split_command`. On Windows, where no path can, no word may hold a `"`."""
    if not _ON_WINDOWS:
        return shlex.join(words)
    # `subprocess.list2cmdline` would leave the shells' own characters, such as &, unquoted.
    return " ".join(word if _SAFE_ON_WINDOWS.fullmatch(word) else f'"{word}"' for word in words)
