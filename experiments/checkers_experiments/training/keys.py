"""Settings as nested tables, and as one flat table with dotted keys."""

import re
from collections.abc import Mapping
from typing import Any

from checkers_agents.runtime.settings import plain_key
from checkers_agents.runtime.toml_text import MAX_DEPTH

OPTIONS = "network.options."  # the keys below it are the user's own
_OWN_KEY = re.compile(r"(?<=\bnetwork\.options\.)(?=.)", re.IGNORECASE)


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables under dotted keys, each as `spell_key` gives it."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = spell_key(prefix + key.strip())
        if name.count(".") > MAX_DEPTH:
            raise ValueError(f"{name[:60]}...: tables are nested more than {MAX_DEPTH} deep")
        entries = flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
        if twice := flat.keys() & entries.keys():
            raise ValueError(f"{min(twice)} is given twice")
        flat |= entries
    return flat


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for key, value in flat.items():
        *tables, last = key.split(".")
        table = root
        for name in tables:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise ValueError(f"{key}: {name} is a value, not a table")
        table[last] = value
    return root


def spell_key(key: str) -> str:
    """In lower case and with underscores, but for the name of a network's option."""
    ours, *own = _OWN_KEY.split(key, maxsplit=1)
    return plain_key(ours) + "".join(own)


def is_same(one: Any, other: Any) -> bool:
    """A setting's tuple is stored as a list."""
    one, other = (list(value) if isinstance(value, tuple) else value for value in (one, other))
    return bool(one == other)


def differing_keys(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Of flat settings. An absent key is the same as None."""
    return [key for key in {**one, **other} if one.get(key) != other.get(key)]
