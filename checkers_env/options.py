"""Users' options: the `NAME:key=value,...` spelling, and the refusal of bad names and numbers."""

import difflib
import re
from collections.abc import Iterable
from contextlib import suppress
from operator import index
from typing import Any

Option = bool | int | float | str | None

_OPTIONS_START = re.compile(r":(?=\s*\w+\s*=)")
_WORDS: dict[str, Option] = {"true": True, "false": False, "none": None}
_MOST_SUGGESTIONS = 3


def split_options(text: str, lower_keys: bool = False) -> tuple[str, dict[str, Option]]:
    """The name and the options in `text`. The name may be a path that holds colons."""
    start = _OPTIONS_START.search(text)
    if start is None:
        return text.strip(), {}
    options: dict[str, Option] = {}
    for item in text[start.end() :].split(","):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals and value):
            raise ValueError(f"expected key=value in {text!r}, found {item!r}")
        key = key.lower() if lower_keys else key
        if key in options:
            raise ValueError(f"{key} is given twice in {text!r}")
        options[key] = parse_value(value)
    return text[: start.start()].strip(), options


def join_options(name: str, options: dict[str, Option]) -> str:
    """The inverse of `split_options`."""
    listed = ",".join(
        f"{key}={value if isinstance(value, str) else str(value).lower()}"
        for key, value in options.items()
    )
    return f"{name}:{listed}" if listed else name


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the likeliest correction."""
    known = list(known)
    close = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return f"unknown {kind} {name!r}; {hint}"


def unknown_key(kind: str, key: str, known: Iterable[str], otherwise: str = "") -> str:
    """The message for a key or an option that is not among `known`, which are too many to list.

    If none is similar, it ends with `otherwise`, or else with the three nearest.
    """
    known = list(known)
    if similar := _similar_keys(key, known):
        hint = f"did you mean {' or '.join(map(repr, similar))}?"
    elif otherwise or not known:
        hint = otherwise or f"there are no {kind}s to set"
    else:
        nearest = difflib.get_close_matches(key.lower(), known, n=_MOST_SUGGESTIONS, cutoff=0)
        hint = f"the closest match is {' or '.join(map(repr, nearest))}"
    return f"unknown {kind} {key!r}; {hint}"


def _similar_keys(key: str, known: Iterable[str]) -> list[str]:
    """The likeliest corrections of a key, which may be misspelt, shortened or in the wrong table.

    Only the part after the last dot is compared, or all the keys of a table would look alike.
    """
    table, _, name = key.lower().rpartition(".")
    keys: dict[str, list[str]] = {}
    for each in known:
        keys.setdefault(each.rpartition(".")[2].lower(), []).append(each)
    names = difflib.get_close_matches(name, keys, n=1, cutoff=0.7)
    names += [full for full in keys if full not in names and _abbreviates(name, full)]
    names = names or [full for full in keys if name in full.split("_")]
    similar = [each for name in names for each in keys[name]]
    in_table = [each for each in similar if table and each.rpartition(".")[0] == table]
    return (in_table or similar)[:_MOST_SUGGESTIONS]


def _abbreviates(short: str, full: str) -> bool:
    """Such as lr for learning_rate, batch for batch_size, or sims for simulations."""
    words = full.split("_")
    is_initials = len(words) > 1 and short == "".join(word[:1] for word in words)
    is_start = len(short) > 2 and full.startswith(short.removesuffix("s"))
    return is_initials or is_start


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as a plain int. It may be NumPy's, torch's or written as 1e6, but not a bool."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    with suppress(TypeError):
        if not isinstance(value, bool) and low <= index(value) <= high:
            return index(value)
    raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def parse_value(text: str) -> Option:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)
