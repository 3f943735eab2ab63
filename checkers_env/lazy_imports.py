"""Packages that import each of their public names when it is first used.

Numba and torch take seconds to import, and reading a config or printing help needs neither.
"""

import ast
import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_attributes(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a `__getattr__` and a `__dir__` for the package.

    They provide the names that its `__init__.py` imports under `if TYPE_CHECKING`, so that type
    checkers and running programs follow the same list.
    """
    module = sys.modules[package]
    origins = {
        alias.asname or alias.name: (statement.module, alias.name)
        for statement in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(statement, ast.ImportFrom) and statement.module
        for alias in statement.names
    }

    def get(name: str) -> Any:
        if name not in origins:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        origin, original = origins[name]
        setattr(module, name, value := getattr(import_module(origin), original))
        return value

    return get, lambda: sorted({*vars(module), *origins})
