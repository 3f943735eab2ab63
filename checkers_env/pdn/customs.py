"""How each kind of checkers is named, notated and scored in PDN."""

import re
from functools import lru_cache
from typing import Literal

from checkers_env.pdn.tokens import plain_spelling
from checkers_env.rules import Rules
from checkers_env.variants import CUSTOMS, VARIANTS, Custom, variant_name

Result = Literal["black", "white", "draw"]


_FIRST_MOVERS_SCORE = {"1-0": 0, "2-0": 0, "1/2-1/2": 1, "1-1": 1, "0-1": 2, "0-2": 2}


@lru_cache(64)
def custom_of(rules: Rules) -> Custom:
    """The PDN conventions of a rule set: its GameType, its notation and its scores.

    Rules that differ from a named set only in their draw rules use that set's conventions. So does
    its giveaway version, but without a GameType, since it is a different game.
    """
    for named, custom in CUSTOMS.items():
        if _without_draws(named) == _without_draws(rules).replace(giveaway=False):
            return custom._replace(game_type=None) if rules.giveaway else custom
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
    return plain_spelling(score).replace(":", "-") in CUSTOMS[VARIANTS["international"]].scores


def write_result(rules: Rules, result: Result | None) -> str:
    results = (rules.colors[0], "draw", rules.colors[1])
    if result is not None and result not in results:
        raise ValueError(f"a result is 'black', 'white', 'draw' or None, not {result!r}")
    return "*" if result is None else custom_of(rules).scores[results.index(result)]


def _without_draws(rules: Rules) -> Rules:
    return rules.replace(ply_limit=None, progress="man_move", repetition_limit=None, endings="none")
