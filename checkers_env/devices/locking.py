"""Kernels release the GIL and trust their input, so calls on one set of games must take turns."""

from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import Any, TypeVar, cast

import numpy as np

from checkers_env.engine.game import refuse_other_layouts

Method = TypeVar("Method", bound=Callable[..., Any])

_LAYOUT = 3  # goes up when an environment's attributes change, as older pickles then lack some


class Lockable:
    """Has a lock, of which a copy or a pickle gets a new one."""

    def __init__(self) -> None:
        self._lock = RLock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:  # pickle reads the arrays later, when another thread may be stepping
            return {"_layout": _LAYOUT} | {
                name: value.copy() if isinstance(value, np.ndarray) else value
                for name, value in vars(self).items()
                if name != "_lock"
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        refuse_other_layouts(state.values(), is_other=state.pop("_layout", None) != _LAYOUT)
        vars(self).update(state, _lock=RLock())


def locked(method: Method) -> Method:
    """Makes a method of a `Lockable` wait for the calls of other threads."""

    @wraps(method)
    def call(self: Lockable, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **options)

    return cast(Method, call)
