"""How each kind of checkers is named, notated and scored in PDN."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from checkers_env.pdn.tokens import plain_spelling
from checkers_env.rules import Rules
from checkers_env.variants import VARIANTS, get_rules, variant_name

Result = Literal["black", "white", "draw"]


class Custom(NamedTuple):
    game_type: str | None  # None where the standard has no number for the game
    algebraic: bool = False
    scores: tuple[str, str, str] = ("1-0", "1/2-1/2", "0-1")  # the first mover wins, draws, loses


_CUSTOMS = {
    "american": Custom("21"),
    "american6": Custom("21,B,6,6,N1,0"),
    "german": Custom(None),
    "international": Custom("20", scores=("2-0", "1-1", "0-2")),
    "russian": Custom("25", algebraic=True),
    "brazilian": Custom("26", algebraic=True),
    "turkish": Custom("30", algebraic=True),
}
_GAME_TYPES = {
    0: "chess",
    1: "chinese chess",
    20: "international",
    21: "american",
    22: "italian",
    23: "pool",
    24: "spanish",
    25: "russian",
    26: "brazilian",
    27: "canadian",
    28: "portuguese",
    29: "czech",
    30: "turkish",
    31: "thai",
    40: "frisian",
    41: "spantsiretti",
    50: "othello",
}
_NOT_PLAYED = {*_GAME_TYPES.values(), "antidraughts", "breakthrough", "frysk!"} - set(VARIANTS)
_GAME_TYPE = re.compile(r"([0-9]{1,4})(?:,[wb](?:,([0-9]{1,2}),([0-9]{1,2})(?:,\w\d?(,[01])?)?)?)?")
_QUOTED_LENGTH = 80
_FIRST_MOVERS_SCORE = {"1-0": 0, "2-0": 0, "1/2-1/2": 1, "1-1": 1, "0-1": 2, "0-2": 2}


@lru_cache(64)
def custom_of(rules: Rules) -> Custom:
    """Rules that differ from a named set only in their draws keep its custom."""
    for name, named in VARIANTS.items():
        if _without_draws(named) == _without_draws(rules):
            return _CUSTOMS[name]
    return Custom(None, algebraic=rules.lines == "orthogonal")


def rule_tags(rules: Rules) -> dict[str, str]:
    """The tags from which `declared_rules` gives these rules back."""
    game_type = custom_of(rules).game_type
    tags = {"GameType": game_type} if game_type else {}
    if not game_type or _rules_of_game_type(game_type) != rules:
        tags["Variant"] = variant_name(rules)
    return tags


def declared_rules(tags: Mapping[str, str]) -> Rules | None:
    """The rules that the tags name, if any. ValueError if we do not play them."""
    if named := _rules_named(tags.get("Variant", "")):
        return named
    game_type = tags.get("GameType", "").strip(" ?-")
    return (_rules_named(game_type) or _rules_of_game_type(game_type)) if game_type else None


def names_rules(variant_tag: str) -> bool:
    """Other programs put all sorts of things in a Variant tag. Only names of rule sets count."""
    return _leading_name(variant_tag) in {*VARIANTS, *_NOT_PLAYED}


def read_result(rules: Rules, text: str) -> Result | None:
    """A score lists first the colour that moves first in the rule set."""
    text = re.sub(r"½|0[.,]5", "1/2", plain_spelling(text)).replace(":", "-")
    results: tuple[Result, ...] = (rules.colors[0], "draw", rules.colors[1])
    return results[_FIRST_MOVERS_SCORE[text]] if text in _FIRST_MOVERS_SCORE else None


def write_result(rules: Rules, result: Result | None) -> str:
    results = (rules.colors[0], "draw", rules.colors[1])
    if result is not None and result not in results:
        raise ValueError(f"a result is 'black', 'white', 'draw' or None, not {result!r}")
    return "*" if result is None else custom_of(rules).scores[results.index(result)]


def _without_draws(rules: Rules) -> Rules:
    return rules.replace(ply_limit=None, progress="man_move", repetition_limit=None, endings="none")


def _leading_name(text: str) -> str:
    name = re.sub(r"\s(draughts|checkers)$", "", text.partition(":")[0].strip().lower())
    return "american" if name == "english" else name


def _rules_named(text: str) -> Rules | None:
    name = _leading_name(text)
    if name in _NOT_PLAYED:
        raise ValueError(f"{name.title()} is a rule set that we do not play")
    return get_rules(name + "".join(text.lower().partition(":")[1:])) if name in VARIANTS else None


def _rules_of_game_type(text: str) -> Rules:
    quoted = f"GameType {text[:_QUOTED_LENGTH]!r}"
    parts = _GAME_TYPE.fullmatch("".join(text.lower().split()).rstrip(","))
    if not parts or int(parts[1]) not in _GAME_TYPES:
        raise ValueError(f"{quoted} is no rule set that we know")
    name = _GAME_TYPES[int(parts[1])]
    if name not in VARIANTS:
        raise ValueError(f"{quoted} is {name.title()}, a rule set that we do not play")
    rules = VARIANTS["american6" if (name, parts[2]) == ("american", "6") else name]
    if parts[2] and (int(parts[2]), int(parts[3])) != (rules.size, rules.size):
        raise ValueError(f"{quoted} is {name.title()} on a size of board that we do not play")
    if parts[4] == ",1" and rules.lines == "diagonal":
        raise ValueError(f"{quoted} is {name.title()} on a mirrored board, which we do not play")
    return rules
