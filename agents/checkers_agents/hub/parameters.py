"""The parameters that an engine declares, and the values that we give them.

An engine ignores a name that it does not know, and may hang on a bad value, so both are checked.
"""

import math
import re
from collections.abc import Mapping
from contextlib import suppress

from checkers_agents.hub.variants import hub_names, rules_named
from checkers_env import Rules, variant_name
from checkers_env.options import Option, unknown_key

Declaration = Mapping[str, str]  # the arguments of a `param` line
Declared = Mapping[str, Declaration]

_OWN_OPTIONS = ("depth", "nodes", "seconds", "cwd", "timeout")
_AIDS = {
    "opening book": re.compile(r"((use|own|opening)_?)?book"),
    "endgame bitbases": re.compile(r"bb_size|(use_?)?(bitbases?|tablebases?|egdb|egtb)"),
}
_OFF = ("", "0", "false", "none", "off")


def checked_settings(declared: Declared, given: Mapping[str, Option]) -> dict[str, str]:
    """The given values as text, under the engine's own names."""
    settings, names = {}, {_key(name): name for name in declared}
    for option, value in given.items():
        if (name := names.get(_key(option))) is None:
            raise ValueError(unknown_key("option", option, [*_OWN_OPTIONS, *names]))
        text = value if isinstance(value, str) else str(value).lower()
        settings[name] = _checked(option, text, declared[name])
    return settings


def variant_setting(declaration: Declaration, rules: Rules) -> str:
    """The engine's name for these rules."""
    offered = declaration.get("values", "").split()
    for name in offered or hub_names(rules):
        with suppress(ValueError):  # a game that we do not have
            if rules_named(name) == rules:
                return name
    raise ValueError(
        f"the engine plays {', '.join(offered)}, and not {variant_name(rules)}. Most engines need "
        "--variant international; or set variant= to the engine's own name for these rules"
    )


def aids_among(declared: Declared, settings: Mapping[str, str]) -> tuple[str, ...]:
    """A parameter that we did not set has the value that the engine declared."""
    values = {name: own.get("value", "") for name, own in declared.items()} | dict(settings)
    used = [_key(name) for name, value in values.items() if value.lower() not in _OFF]
    return tuple(aid for aid, names in _AIDS.items() if any(map(names.fullmatch, used)))


def _key(name: str) -> str:
    return name.replace("-", "_").lower()


def _checked(option: str, text: str, declaration: Declaration) -> str:
    kind = declaration.get("type")
    if kind in ("int", "real"):
        return _checked_number(option, text, declaration)
    choices = ["true", "false"] if kind == "bool" else declaration.get("values", "").split()
    if not choices or text in choices:
        return text
    for choice in choices:
        if choice.lower() == text.lower():
            return choice
    raise ValueError(f"the engine's {option} must be {' or '.join(choices)}, not {text}")


def _checked_number(option: str, text: str, declaration: Declaration) -> str:
    number, is_whole = _number(text), declaration["type"] == "int"
    low, high = (_number(declaration.get(end, "")) for end in ("min", "max"))
    if math.isfinite(number) and not (number < low or number > high):  # a missing end is NaN
        if not is_whole or text.isdecimal():
            return text
        if number.is_integer():
            return str(int(number))
    ends = (("from", "min"), ("up to", "max"))
    limits = "".join(f" {word} {declaration[end]}" for word, end in ends if end in declaration)
    kind = "a whole number" if is_whole else "a number"
    raise ValueError(f"the engine's {option} must be {kind}{limits}, not {text}")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
