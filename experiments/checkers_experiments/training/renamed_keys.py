"""Settings that earlier releases stored under other keys."""

from collections.abc import Mapping
from typing import Any

from checkers_experiments.training.keys import flatten

_POOL_KEYS = {
    f"learner.pool_{name}": f"opponents.past_{name}" for name in ("share", "size", "interval")
}
_SWEPT_POOL_KEYS = {f"sweep.{old}": f"sweep.{new}" for old, new in _POOL_KEYS.items()}


def current_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored settings, flat, with PPO's pool under `opponents`."""
    flat = flatten(stored)
    # A user's learner may have a key of such a name for its own ends.
    if str(flat.get("learner.name")).endswith(".py") and not _POOL_KEYS.keys() <= flat.keys():
        return flat
    names = _POOL_KEYS | _SWEPT_POOL_KEYS
    return {names.get(key, key): value for key, value in flat.items()}
