"""The rule sets that have a name. docs/rules.md gives their sources."""

from dataclasses import asdict
from types import MappingProxyType
from typing import NamedTuple

from checkers_env.options import join_options, split_options, unknown_name
from checkers_env.rules import Rules

Variant = str | Rules


class Custom(NamedTuple):
    """How a rule set's games are recorded in PDN."""

    game_type: str | None  # None where the standard has no number for the game
    algebraic: bool = False
    scores: tuple[str, str, str] = ("1-0", "1/2-1/2", "0-1")  # the first mover wins, draws, loses


_AMERICAN = Rules()
_INTERNATIONAL = Rules(
    name="international",
    size=10,
    rows=4,
    first="white",
    men_capture_backward=True,
    kings="fly",
    must_take_most=True,
    captured_leave="after_turn",
    crowning="after_turn",
    ply_limit=50,
    endings="international",
)
_BRAZILIAN = _INTERNATIONAL.replace(
    name="brazilian", size=8, rows=3, ply_limit=30, endings="russian"
)

# One entry for each rule set. `make rule-set` does the rest for a new one.
CUSTOMS = MappingProxyType(
    {
        _AMERICAN: Custom("21"),
        Rules(
            name="german",
            kings="fly_land_behind",
            captured_leave="after_turn",
            crowning="continues_as_king",
        ): Custom(None),
        _INTERNATIONAL: Custom("20", scores=("2-0", "1-1", "0-2")),
        _BRAZILIAN.replace(
            name="russian", must_take_most=False, crowning="continues_as_king"
        ): Custom("25", algebraic=True),
        _BRAZILIAN: Custom("26", algebraic=True),
        Rules(
            name="turkish",
            rows=2,
            lines="orthogonal",
            first="white",
            kings="fly",
            must_take_most=True,
            crowning="after_turn",
            ply_limit=100,  # our addition: men move sideways, so a game could last for ever
            endings="turkish",
        ): Custom("30", algebraic=True),
        Rules(name="american6", size=6, rows=2): Custom("21,B,6,6,N1,0"),
        Rules(
            name="italian",
            mirrored=True,
            first="white",
            men_capture_kings=False,
            must_take_most=True,
            must_take_with_king=True,
            must_take_most_kings=True,
            must_take_kings_early=True,
        ): Custom("22"),
        Rules(
            name="spanish",
            mirrored=True,
            numbered_from="white",
            first="white",
            kings="fly",
            must_take_most=True,
            must_take_most_kings=True,
            captured_leave="after_turn",
            ply_limit=40,
            endings="spanish",
        ): Custom("24"),
        Rules(
            name="czech",
            first="white",
            kings="fly",
            must_take_with_king=True,
            captured_leave="after_turn",
            ply_limit=30,
            endings="czech",
        ): Custom("29", algebraic=True),
        Rules(
            name="pool",
            men_capture_backward=True,
            kings="fly",
            captured_leave="after_turn",
            crowning="after_turn",
            ply_limit=60,
            endings="pool",
        ): Custom("23"),
        Rules(
            name="thai",
            rows=2,
            numbered_from="white",
            kings="fly_land_behind",
            kings_turn_back=True,
        ): Custom("31"),
    }
)
VARIANTS = MappingProxyType({rules.name: rules for rules in CUSTOMS})


def get_rules(variant: Variant) -> Rules:
    """Return the `Rules` for a name, such as "german" or "american:ply_limit=50".

    Options after the colon change the named rule set, as `Rules.replace` does. If `variant` is
    already a `Rules`, it is returned unchanged.
    """
    if isinstance(variant, Rules):
        return variant
    if not isinstance(variant, str):
        raise TypeError(f"a variant is a name or a Rules, not {variant!r}")
    name, changes = split_options(variant)
    if name.lower() not in VARIANTS:
        raise ValueError(unknown_name("variant", name, VARIANTS))
    if changes.get("endings", "") is None:
        changes["endings"] = "none"
    rules = VARIANTS[name.lower()]
    return rules.replace(**changes) if changes else rules


def corrections(variant: Variant) -> list[str]:
    """The corrections that a rule set has had under the same name, oldest first.

    Each one raises the versions of its ladder and exam, and invalidates stored results.
    """
    return ["endings"] if get_rules(variant).endings in ("czech", "spanish") else []


def variant_name(rules: Rules) -> str:
    """Return the name of these rules, in the form that `get_rules` accepts."""
    base = next(
        (named for named in VARIANTS.values() if named == rules),
        VARIANTS.get(rules.name, _AMERICAN),
    )
    changes = {
        switch: value
        for switch, value in asdict(rules).items()
        if switch != "name" and value != getattr(base, switch)
    }
    return join_options(base.name, changes)
