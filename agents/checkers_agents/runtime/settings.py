"""The base of every group of settings."""

import re
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from checkers_env.options import unknown_name

_LARGEST_FLOAT = 1e38
_UNDECODED_BYTE = re.compile(r"[\ud800-\udfff]")


class Settings(BaseModel):
    """Frozen and checked. Keys and choices may be in any case, and a misspelt key gets a hint."""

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
                raise ValueError(unknown_name("key", str(key), cls.model_fields))
            if name in spelt:
                raise ValueError(f"{name} is given twice")
            spelt[name] = _as_choice(value, cls.model_fields[name].annotation)
        return spelt

    @field_validator("*")
    @classmethod
    def _fit_float32(cls, value: Any) -> Any:
        if isinstance(value, float) and abs(value) > _LARGEST_FLOAT:
            raise ValueError(f"{value} is too large for 32-bit arithmetic")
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


def explain(error: ValidationError) -> str:
    """Pydantic's complaints on one line, each after the key that it concerns."""
    complaints = []
    for fault in error.errors():
        key, message = ".".join(map(str, fault["loc"])), fault["msg"]
        if message.startswith("Value error, "):
            message = message.removeprefix("Value error, ")
        else:
            message = f"{message[0].lower()}{message[1:]}, not {repr(fault['input'])[:80]}"
        complaints.append(f"{key}: {message}" if key else message)
    return "; ".join(complaints)
