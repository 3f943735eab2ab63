"""Reading users' text files, whatever their encoding and line endings."""

import codecs
import io
import math
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

FilePath = str | os.PathLike[str]
Source = FilePath | IO[Any]

_BLOCK = 1 << 16
_HEAD = 1 << 20  # bytes that decide the encoding, so that a longer file takes no more memory
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251"]


def read_text(path: Source, limit: int) -> str:
    """A whole file, with "\\n" for every line end. ValueError past `limit` characters."""
    pieces, length = [], 0
    for piece in stream_text(path):
        length += len(piece)
        if length > limit:
            raise ValueError(f"{source_name(path)} is longer than {limit:,} characters")
        pieces.append(piece)
    return "".join(pieces)


def stream_text(source: Source) -> Iterator[str]:
    """The text of a path or an open file, in pieces of bounded size, with "\\n" for line ends."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield from stream_text(file)
        return
    if not hasattr(source, "read"):
        raise TypeError(f"expected a path or an open file, not {type(source).__name__}")
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    for piece in _decode(source):
        yield line_ends.decode(piece.replace("\N{BYTE ORDER MARK}", ""))
    yield line_ends.decode("", final=True)


def source_name(source: Source) -> str:
    """What to call a path or an open file in a message."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "name", "the file"))


def _decode(file: IO[Any]) -> Iterator[str]:
    if isinstance(first := file.read(_BLOCK), str):
        yield from chain([first], iter(lambda: file.read(_BLOCK), ""))
        return
    rest = iter(lambda: file.read(_BLOCK), b"")
    while first.isascii() and b"\0" not in first:  # which says nothing of the encoding
        yield first.decode()
        if not (first := next(rest, b"")):
            return
    head = bytearray(first)
    while len(head) < _HEAD and (more := next(rest, b"")):
        head += more
    cut = next((end for end in range(_HEAD, 0, -4) if head[end - 2 : end].isascii()), 0)
    sample = bytes(head[:cut])  # which does not end within a character
    steps = len(sample) // 128 or 1  # all of it, in short chunks: names are few among the moves
    found = from_bytes(sample, steps, len(sample) // steps - 1, math.inf, _ENCODINGS)
    # `found.best()` can put a code page above valid UTF-8, and gives a tie to Cyrillic.
    ranked = sorted(found, key=lambda m: (m.encoding != "utf_8", m.chaos, m.encoding == "cp1251"))
    if not ranked or "\0" in str(ranked[0])[:1024].rstrip("\0"):
        raise ValueError(
            f"{source_name(file)} is not a text file. Unpack it if it is compressed, or save it "
            "as UTF-8"
        )
    blocks = (bytes(head[start : start + _BLOCK]) for start in range(0, len(head), _BLOCK))
    try:
        yield from codecs.iterdecode(chain(blocks, rest), ranked[0].encoding)
    except UnicodeDecodeError:
        raise ValueError(f"{source_name(file)} mixes encodings. Save it as UTF-8") from None
