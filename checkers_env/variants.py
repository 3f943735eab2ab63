"""The rule sets that have a name."""

from dataclasses import asdict
from types import MappingProxyType

from checkers_env.options import join_options, split_options, unknown_name
from checkers_env.rules import Rules

Variant = str | Rules

_AMERICAN = Rules()  # WCDF
_GERMAN = Rules(
    name="german",
    kings="fly_land_behind",
    captured_leave="after_turn",
    crowning="continues_as_king",
)
_INTERNATIONAL = Rules(  # FMJD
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
_RUSSIAN = _BRAZILIAN.replace(name="russian", must_take_most=False, crowning="continues_as_king")
_TURKISH = Rules(
    name="turkish",
    rows=2,
    lines="orthogonal",
    first="white",
    kings="fly",
    must_take_most=True,
    crowning="after_turn",
    ply_limit=100,  # our addition: men move sideways, so a game could last for ever
    endings="turkish",
)
_AMERICAN6 = _AMERICAN.replace(name="american6", size=6, rows=2)

VARIANTS = MappingProxyType(
    {
        rules.name: rules
        for rules in (
            _AMERICAN,
            _GERMAN,
            _INTERNATIONAL,
            _RUSSIAN,
            _BRAZILIAN,
            _TURKISH,
            _AMERICAN6,
        )
    }
)


def get_rules(variant: Variant) -> Rules:
    """The rules for a name such as "german" or "american:ply_limit=50". `Rules` pass through."""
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


def variant_name(rules: Rules) -> str:
    """The text from which `get_rules` gives these rules back."""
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
