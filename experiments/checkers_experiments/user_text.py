"""Making user-supplied text safe to show in a terminal or a picture."""

import io
import os
import sys


def accept_any_text() -> None:
    """Write UTF-8 to pipes and files, where Windows would use a code page that lacks most letters.

    A terminal keeps its encoding, and PYTHONIOENCODING is obeyed. What those lack is escaped.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")


def printable(text: str, keep: str = "") -> str:
    """Replace control characters, which terminals obey and fonts and SVG cannot hold."""
    return "".join(
        character if character.isprintable() or character in keep else " " for character in text
    )
