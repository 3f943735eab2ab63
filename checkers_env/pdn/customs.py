"""How each kind of checkers is named, notated and scored in PDN."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from checkers_env.pdn.tokens import plain_spelling
from checkers_env.rules import Rules
from checkers_env.variants import VARIANTS, variant_name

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
    if not game_type or rules not in VARIANTS.values():
        tags["Variant"] = variant_name(rules)
    return tags


def read_result(rules: Rules, text: str) -> Result | None:
    """A score lists first the colour that moves first in the rule set."""
    text = re.sub(r"½|0[.,]5", "1/2", plain_spelling(text)).replace(":", "-")
    results: tuple[Result, ...] = (rules.colors[0], "draw", rules.colors[1])
    return results[_FIRST_MOVERS_SCORE[text]] if text in _FIRST_MOVERS_SCORE else None


def is_out_of_two(score: str) -> bool:
    """Whether a score is written as in International."""
    return plain_spelling(score).replace(":", "-") in _CUSTOMS["international"].scores


def write_result(rules: Rules, result: Result | None) -> str:
    results = (rules.colors[0], "draw", rules.colors[1])
    if result is not None and result not in results:
        raise ValueError(f"a result is 'black', 'white', 'draw' or None, not {result!r}")
    return "*" if result is None else custom_of(rules).scores[results.index(result)]


def _without_draws(rules: Rules) -> Rules:
    return rules.replace(ply_limit=None, progress="man_move", repetition_limit=None, endings="none")
