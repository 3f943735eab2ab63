"""Parsing the TOML that users write, in memory that is in proportion to its length."""

import re
import tomllib
from pathlib import Path
from typing import Any

from checkers_env.text_files import read_text

_MAX_LENGTH = 100_000  # characters
MAX_DEPTH = 16  # of tables

# A closing quote is optional, so that no text is scanned twice.
_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"?+|'[^'\n]*+'?+)"""
_LONG_STRING = r'''"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}''' + r"""|'''(?:[^']|'(?!''))*+'{0,5}"""
_TOKEN = re.compile(
    rf"#.*|{_LONG_STRING}|(?P<deep>(?:{_PART}[ \t]*+\.[ \t]*+){{{MAX_DEPTH + 1}}})|{_PART}"
)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, _MAX_LENGTH)
    try:
        return parse_toml(text)
    except ValueError as error:  # a huge integer raises ValueError, not TOMLDecodeError
        raise ValueError(f"{path} is not valid TOML: {error}") from None


def parse_toml(text: str) -> dict[str, Any]:
    """tomllib keeps every prefix of a dotted key, so a long key is refused before it gets there."""
    for token in _TOKEN.finditer(text):
        if token["deep"]:
            line = text.count("\n", 0, token.start()) + 1
            raise ValueError(f"the key in line {line} is nested more than {MAX_DEPTH} deep")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("its arrays or tables are nested too deep") from None
