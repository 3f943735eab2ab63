"""Escaping and unescaping of the text in tags and comments.

PDN can escape a quote and nothing else. What else would break a record is written as a numbered
character reference, such as `&#125;` for a closing brace, which other programs show as it stands.
"""

import re
import sys

_UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff"
_LOOKS_ESCAPED = r"&(?=#[0-9]+;)"
_UNSAFE_IN_TAG = re.compile(rf"[\n{_UNPRINTABLE}]|{_LOOKS_ESCAPED}")
_UNSAFE_IN_COMMENT = re.compile(rf"[{{}}{_UNPRINTABLE}]|{_LOOKS_ESCAPED}|\A\s|\s\Z")
_REFERENCE = re.compile(r"&#([0-9]{1,7});")
_BACKSLASHED = re.compile(r'\\(["\\])')


def escape_tag(text: str) -> str:
    return _UNSAFE_IN_TAG.sub(_reference, text).replace("\\", "\\\\").replace('"', '\\"')


def unescape_tag(text: str) -> str:
    return _resolved(_BACKSLASHED.sub(r"\1", text) if "\\" in text else text)


def escape_comment(text: str) -> str:
    return _UNSAFE_IN_COMMENT.sub(_reference, text)


def unescape_comment(text: str) -> str:
    return _resolved(text.strip())


def _reference(character: re.Match[str]) -> str:
    return f"&#{ord(character[0])};"


def _resolved(text: str) -> str:
    return _REFERENCE.sub(_character, text) if "&#" in text else text


def _character(reference: re.Match[str]) -> str:
    code = int(reference[1])
    return chr(code) if code <= sys.maxunicode else reference[0]
