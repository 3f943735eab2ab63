"""The base of every group of settings."""

import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from checkers_env.options import unknown_key

_LARGEST_FLOAT = 1e38
_UNDECODED_BYTE = re.compile(r"[\ud800-\udfff]")
_PLAIN_WORDS = {  # for pydantic's
    "Input should": "must",
    "greater than or equal to": "at least",
    "less than or equal to": "at most",
    "a valid integer": "a whole number",
    "a valid boolean": "true or false",
    "a valid string": "text",
    "a valid tuple": "a list",
    "a valid dictionary": "a table",
    "a valid ": "a ",
    "Tuple should": "must",
    " after validation": "",
}
_PYDANTIC_DETAIL = re.compile(r", (unable to|got a|not \d).*| or instance of .*")


class _UnknownKeyError(ValueError):
    def __init__(self, key: str, table: type[BaseModel]) -> None:
        super().__init__(unknown_key("key", key, dotted_keys(table)))
        self.key = key


class Settings(BaseModel):
    """Frozen and validated. Keys and choices ignore case, and unknown keys get a suggestion."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        spelt = {}
        for key, value in given.items():
            name = key if key in cls.model_fields else plain_key(str(key))
            if name not in cls.model_fields:
                raise _UnknownKeyError(str(key), cls)
            if name in spelt:
                raise ValueError(f"{name} is given twice")
            spelt[name] = _as_choice(value, cls.model_fields[name].annotation)
        return spelt

    @field_validator("*")
    @classmethod
    def _fit_float32(cls, value: Any) -> Any:
        if isinstance(value, float) and abs(value) > _LARGEST_FLOAT:
            raise ValueError(f"{value} is too large for a 32-bit float")
        return value

    @field_validator("*")
    @classmethod
    def _fit_utf8(cls, value: Any) -> Any:
        """Settings are stored as UTF-8, which a path from the command line need not be."""
        for text in value if isinstance(value, list | tuple) else [value]:
            if isinstance(text, str) and _UNDECODED_BYTE.search(text):
                raise ValueError(f"{text!a} is not valid UTF-8")
        return value


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _as_choice(value: Any, annotation: Any) -> Any:
    choices = get_args(annotation) if get_origin(annotation) is Literal else ()
    return value.lower() if isinstance(value, str) and value.lower() in choices else value


def dotted_keys(table: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """The keys of a table, and those of the tables within it."""
    for name, field in table.model_fields.items():
        yield prefix + name
        if inspect.isclass(inner := field.annotation) and issubclass(inner, BaseModel):
            yield from dotted_keys(inner, f"{prefix}{name}.")


def explain(error: ValidationError, unknown: Callable[[str], str] | None = None) -> str:
    """Pydantic's errors as one line, with the key that each concerns.

    Args:
        unknown: Gives the message for an unknown key from its full dotted name.
    """
    sentences: dict[str, str] = {}  # one for each key, though a union fails once for each type
    for fault in error.errors():
        path = [part for part in fault["loc"] if "[" not in str(part)]  # such a type's name
        key = ".".join(part for part in path if isinstance(part, str))
        cause = fault.get("ctx", {}).get("error")
        if unknown and isinstance(cause, _UnknownKeyError):
            sentence = unknown(f"{key}.{cause.key}" if key else cause.key)
        elif fault["type"] == "value_error":
            sentence = f"{key}: {cause}" if key else str(cause)
        else:
            items = "".join(f" (item {part + 1})" for part in path if isinstance(part, int))
            sentence = _in_plain_words(key + items or "the value", fault)
        sentences.setdefault(key, sentence)
    return "; ".join(sentences.values())


def _in_plain_words(key: str, fault: ErrorDetails) -> str:
    if fault["type"] == "missing":
        return f"{key} is missing"
    message = _PYDANTIC_DETAIL.sub("", fault["msg"])
    for theirs, ours in _PLAIN_WORDS.items():
        message = message.replace(theirs, ours)
    if not message.startswith("must"):
        key, message = f"{key}:", message[:1].lower() + message[1:]
    return f"{key} {message}, not {repr(fault['input'])[:80]}"
