"""`torch.compile` traces NumPy code too, and crashes on the engine's records and kernels."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def eager(function: Function) -> Function:
    """`torch.compiler.disable`, put off until torch's compiler is loaded, which takes seconds."""
    disabled = None

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        nonlocal disabled
        if disabled is None and "torch._dynamo" in sys.modules:
            disabled = sys.modules["torch"].compiler.disable(function)
        return (disabled or function)(*arguments, **options)

    return cast(Function, call)
