"""Rule sets as values of the parameter `variant`."""

from checkers_env import Rules, get_rules, variant_name

_LOSING = "international:giveaway=true"
_SCANS_NAMES = {"normal": "international", "losing": _LOSING}
_LIDRAUGHTS_NAMES = {
    "standard": "international",
    "fromposition": "international",
    "antidraughts": _LOSING,
}


def hub_names(rules: Rules) -> list[str]:
    """Scan's name, if it has one, and ours. A colon stands for "=", at which some clients split."""
    own = variant_name(rules)
    return [*(name for name, ours in _SCANS_NAMES.items() if ours == own), own.replace("=", ":")]


def rules_named(name: str) -> Rules:
    if ours := (_SCANS_NAMES | _LIDRAUGHTS_NAMES).get(name.lower()):
        return get_rules(ours)
    base, colon, changes = name.partition(":")
    return get_rules(base + colon + changes.replace(":", "="))
