"""What a record's GameType and Variant tags say about its rules and its viewpoint."""

import re
from collections.abc import Mapping

from checkers_env.pdn.customs import custom_of
from checkers_env.pdn.viewpoints import HALF_TURN, TURNED, USUAL, Viewpoint
from checkers_env.rules import Rules
from checkers_env.variants import CUSTOMS, VARIANTS, get_rules

_GAME_TYPES = {
    0: "chess",
    1: "xiangqi",
    27: "canadian",
    28: "portuguese",
    40: "frisian",
    41: "spantsiretti",
    50: "othello",
    96: "breakthrough",  # from here on, lidraughts' own
    97: "frysk",
    98: "antidraughts",
} | {
    int(custom.game_type): rules.name
    for rules, custom in CUSTOMS.items()
    if custom.game_type and custom.game_type.isdigit()
}
_FROM_POSITION = "99"  # lidraughts' number for International from a set-up
_PY_DRAUGHTS_AMERICAN = "23"  # which in the standard is Pool
_GAME_TYPE = re.compile(
    r"""(?P<number>[0-9]{1,4})
        (?:,(?P<first>[wb])
           (?:,(?P<width>[0-9]{1,2}),(?P<height>[0-9]{1,2})
              (?:,(?P<notation>\w)(?P<corner>[0-3])? (?:,(?P<mirrored>[01]))? )? )? )?""",
    re.VERBOSE,
)

# The words of a Variant tag.
_SYNONYMS = {"english": "american", "straight": "american", "polish": "international"}
_NO_RULES = {"checkers", "draughts", "standard", "normal", "from", "position", "fromposition"}
_GIVEAWAY = {
    *("anti", "anticheckers", "antidraughts", "giveaway", "give", "losing", "suicide"),
    *("poddavki", "поддавки"),
}
_NOT_PLAYED = {*_GAME_TYPES.values(), *_GIVEAWAY, "brkthru", "dameo", "killer"} - set(VARIANTS)
_AS_GIVEAWAY = "a giveaway game; pass variant with giveaway=true, as in russian:giveaway=true"
_QUOTED_LENGTH = 80


def declared_rules(tags: Mapping[str, str]) -> Rules | None:
    """The rules that the tags name, if any. ValueError if we do not know or play them."""
    variant, game_type = tags.get("Variant", ""), tags.get("GameType", "").strip(" ?-")
    if named := _rules_named("Variant", variant):
        _check_agreement(named, variant, game_type)
        return named
    if game_type == _FROM_POSITION and "FEN" in tags:
        return VARIANTS["international"]
    if game_type:
        return _rules_named("GameType", game_type) or _rules_of_game_type(game_type)
    if _names_in(variant):
        raise ValueError(f"{_quoted('Variant', variant)} is not a known rule set; pass variant")
    return None


def names_rules(variant_tag: str) -> bool:
    """Whether a Variant tag names rules. It may also hold an opening's name, or "Standard"."""
    names = _names_in(variant_tag)
    return bool(names & _NOT_PLAYED) or (len(names) == 1 and names <= set(VARIANTS))


def viewpoints(tags: Mapping[str, str], rules: Rules, algebraic: bool) -> list[Viewpoint]:
    """The viewpoints to try on a record with these rules, likeliest first.

    Ours is always included, because PlayOK declares one corner and numbers from another.
    """
    parts, variant = _parsed(tags.get("GameType", "")), tags.get("Variant", "")
    views = _declared_viewpoints(parts, rules) if parts and parts["first"] else []
    if rules.first == "white":
        return list(dict.fromkeys([*views, USUAL]))
    # These two programs call the first mover White, and seat that side at the bottom.
    py_draughts = parts and parts[0] == _PY_DRAUGHTS_AMERICAN
    play_strategy = not parts and "/" in variant
    if (py_draughts or play_strategy) and _names_in(variant) == {"american"}:
        views.append(TURNED)
    views.append(USUAL)
    if algebraic and "FEN" not in tags:  # from the start, only one side can have moved
        views.append(TURNED)
    return list(dict.fromkeys(views))


def _declared_viewpoints(parts: re.Match[str], rules: Rules) -> list[Viewpoint]:
    swaps = parts["first"] != rules.first[0]
    by_color = TURNED if swaps else USUAL
    if not parts["corner"]:
        return [Viewpoint(swaps), by_color]
    # The standard gives the corner of the first square as the first mover sees it. For White,
    # a1 is in corner 0, and our square 1 in corner 2 or else opposite it.
    flips = int(parts["corner"]) ^ (HALF_TURN if rules.first == "black" else 0)
    if parts["notation"] == "n":
        ours = 2 ^ (HALF_TURN if rules.geometry.from_bottom else 0)
        return [by_color._replace(numbers=flips ^ ours), by_color]
    return [by_color._replace(letters=flips), by_color]


def _parsed(game_type: str) -> re.Match[str] | None:
    return _GAME_TYPE.fullmatch("".join(game_type.lower().split()).rstrip(","))


def _quoted(tag: str, value: str) -> str:
    return f"{tag} {value[:_QUOTED_LENGTH]!r}"


def _names_in(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", text.partition(":")[0].lower())
    names = {_SYNONYMS.get(word, word) for word in words} - _NO_RULES
    if "pool" in names:  # which is also called American pool, and Spanish pool
        names -= {"american", "spanish"}
    return names - {f"{VARIANTS[name].size}x{VARIANTS[name].size}" for name in names & {*VARIANTS}}


def _rules_named(tag: str, text: str) -> Rules | None:
    if not names_rules(text):
        return None
    if (names := _names_in(text)) & _NOT_PLAYED:
        name = repr(text[:_QUOTED_LENGTH])[1:-1]
        what = _AS_GIVEAWAY if names & _GIVEAWAY else "a rule set that is not supported"
        raise ValueError(f"the {tag} {name} is {what}")
    return get_rules(names.pop() + "".join(text.lower().partition(":")[1:]))


def _check_agreement(named: Rules, variant: str, game_type: str) -> None:
    own, given = _parsed(custom_of(named).game_type or ""), _parsed(game_type)
    if not own or not given or int(given["number"]) not in _GAME_TYPES:
        return
    numbers = own["number"], str(int(given["number"]))
    if numbers[0] != numbers[1] and numbers != ("21", _PY_DRAUGHTS_AMERICAN):
        both = f"{_quoted('Variant', variant)} and {_quoted('GameType', game_type)}"
        raise ValueError(f"{both} are different rule sets; pass variant")


def _rules_of_game_type(text: str) -> Rules:
    quoted, parts = _quoted("GameType", text), _parsed(text)
    if not parts or int(parts["number"]) not in _GAME_TYPES:
        raise ValueError(f"{quoted} is not a known rule set")
    name = _GAME_TYPES[int(parts["number"])]
    if name not in VARIANTS:
        what = _AS_GIVEAWAY if name in _GIVEAWAY else "a rule set that is not supported"
        raise ValueError(f"{quoted} is {name.title()}, {what}")
    rules = VARIANTS["american6" if (name, parts["width"]) == ("american", "6") else name]
    if parts["width"] and {int(parts["width"]), int(parts["height"])} != {rules.size}:
        raise ValueError(f"{quoted} is {name.title()} on a board size that is not supported")
    if parts["mirrored"] == "1" and rules.lines == "diagonal" and not rules.mirrored:
        raise ValueError(f"{quoted} is {name.title()} on a mirrored board, which is not supported")
    return rules
