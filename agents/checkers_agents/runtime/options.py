"""Which options a function takes, by its signature."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from checkers_env.options import unknown_key


def require_known(make: Callable[..., Any], name: str, options: Iterable[str], *taken: str) -> None:
    """`taken` names the options that the caller has already dealt with."""
    if (known := _names(make)) is not None:
        for option in options:
            if option not in known:
                raise ValueError(f"{name}: {unknown_key('option', option, [*known, *taken])}")


def accepted(make: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """Those of the options that the function takes."""
    known = _names(make)
    return {key: value for key, value in options.items() if known is None or key in known}


def _names(make: Callable[..., Any]) -> list[str] | None:
    """The function's parameter names, or None if it takes `**kwargs`."""
    parameters = inspect.signature(make).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return None if takes_any else list(parameters)
