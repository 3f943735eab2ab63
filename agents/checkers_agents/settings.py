"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from checkers_env.options import unknown_name


class Settings(BaseModel):
    """Frozen and checked. A misspelt key is refused with a suggestion."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown_name("key", str(key), cls.model_fields))
        return given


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
