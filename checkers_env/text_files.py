"""Users' text files, however they were saved.

UTF-16 and UTF-32 are known by their byte order mark or their zero bytes. Anything else is UTF-8,
and a line that is not is Windows-1252 (which covers Latin-1) or Windows-1251 (Cyrillic). That is
decided line by line, since collections are often joined from files of several kinds.
"""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

FilePath = str | os.PathLike[str]
Source = FilePath | IO[Any]

_BLOCK = 1 << 16
_HEAD = 1024  # bytes from which the kind of file is judged
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_ZERO_PATTERNS = {
    "utf-32-le": re.compile(rb"(?:[^\0].\0\0){2}", re.DOTALL),
    "utf-32-be": re.compile(rb"(?:\0\0.[^\0]){2}", re.DOTALL),
    "utf-16-le": re.compile(rb"(?:[^\0][\0\4]){2}"),  # Latin or Cyrillic letters
    "utf-16-be": re.compile(rb"(?:[\0\4][^\0]){2}"),
}
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ")

# Five bytes that Windows-1252 leaves out keep their meaning in Latin-1.
_WESTERN = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_HIGH_PAIR = re.compile(rb"[\xc0-\xff](?=[\xc0-\xff])")
_MIXED_PAIR = re.compile(rb"[\xc0-\xff](?=[A-Za-z])|[A-Za-z](?=[\xc0-\xff])")
_CLEAR_LEAD = 3  # pairs of letters by which one line outvotes the rest of its file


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
    head = file.read(_BLOCK)
    while 0 < len(head) < _HEAD and (more := file.read(_BLOCK)):  # a pipe may give little at a time
        head += more
    blocks = chain([head], iter(lambda: file.read(_BLOCK), head[:0]))
    if isinstance(head, str):
        return blocks
    if head.startswith(_ARCHIVES):
        raise ValueError(f"{source_name(file)} is compressed, not plain text; unpack it first")
    if encoding := _wide_encoding(head):
        return codecs.iterdecode(blocks, encoding, "replace")
    if b"\0" in head[:_HEAD].rstrip(b"\0"):
        raise ValueError(f"{source_name(file)} is not a text file")
    return _decode_narrow(_whole_lines(blocks))


def _wide_encoding(head: bytes) -> str | None:
    marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark))
    unmarked = (name for name, pattern in _ZERO_PATTERNS.items() if pattern.match(head))
    return next(chain(marked, unmarked), None)


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that end between lines or, where a line is very long, between UTF-8 characters."""
    rest = b""
    for block in blocks:
        block = rest + block
        end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
        if not end and len(block) > _BLOCK:
            last = range(len(block) - 1, len(block) - 5, -1)
            end = next((at for at in last if block[at] & 0xC0 != 0x80), len(block))
        yield block[:end]
        rest = block[end:]
    yield rest


def _decode_narrow(blocks: Iterable[bytes]) -> Iterator[str]:
    lead_so_far = 0
    for block in blocks:
        if (text := _as_utf8(block)) is None:
            lines = [(line, _as_utf8(line)) for line in block.splitlines(keepends=True)]
            lead_so_far += sum(_cyrillic_lead(line) for line, utf8 in lines if utf8 is None)
            text = "".join(utf8 or _as_code_page(line, lead_so_far) for line, utf8 in lines)
        yield text


def _as_utf8(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def _as_code_page(line: bytes, lead_in_file: int) -> str:
    line = line.removeprefix(codecs.BOM_UTF8)
    lead = _cyrillic_lead(line)
    if (lead if abs(lead) >= _CLEAR_LEAD else lead_in_file) > 0:
        return line.decode("cp1251", "replace")
    return line.decode("latin-1").translate(_WESTERN)


def _cyrillic_lead(line: bytes) -> int:
    """Cyrillic words are high bytes throughout, while accents stand among ASCII letters."""
    return len(_HIGH_PAIR.findall(line)) - len(_MIXED_PAIR.findall(line))
