"""Whether what was made for one rule set may play another."""

from checkers_env import VARIANTS, Rules, variant_name
from checkers_env.options import split_options


def named_rules(rules: Rules) -> Rules:
    """The named rule set that these rules equal or derive from."""
    if VARIANTS.get(rules.name) == rules:  # `variant_name` is too slow for every hop
        return rules
    return VARIANTS[split_options(variant_name(rules))[0]]


def nearest_rules(rule_sets: tuple[Rules, ...], rules: Rules) -> Rules:
    """The rule set whose network plays `rules`: their base if listed, or else the first."""
    return named if (named := named_rules(rules)) in rule_sets else rule_sets[0]


def why_unfit(rule_sets: tuple[Rules, ...], transfer: bool | None, rules: Rules) -> str | None:
    """Like `transfer_refusal`, for an agent with several rule sets. None listed means any."""
    if not rule_sets or rules in rule_sets:
        return None
    why = transfer_refusal(rules, own := nearest_rules(rule_sets, rules), transfer)
    if why and own != named_rules(rules):
        return listed_rules(rule_sets) + why.removeprefix(variant_name(own))
    return why


def listed_rules(rule_sets: tuple[Rules, ...]) -> str:
    *others, last = map(variant_name, rule_sets)
    return f"{', '.join(others)} and {last}" if others else last


def transfer_refusal(rules: Rules, own: Rules, transfer: bool | None) -> str | None:
    """The end of a refusal that begins "X was trained for", or None if X may play `rules`.

    `transfer` is None for an agent that has no such option.
    """
    same_board = rules.geometry.canonical is own.geometry.canonical
    same_goal = rules.giveaway == own.giveaway
    if rules == own or (transfer and same_board and same_goal):
        return None
    refusal = f"{variant_name(own)}, and cannot play {variant_name(rules)}"
    if transfer is None:
        return refusal
    if not same_board:
        return f"{refusal}: transfer=true needs the same board"
    if not same_goal:
        return (
            f"{refusal}: giveaway reverses who wins, so its values would have the wrong sign. "
            "Only a training run can start from it, with init and transfer=true"
        )
    return f"{refusal} unless you add transfer=true"


def transfer_aid(own: Rules) -> str:
    return f"transfer from {variant_name(own)}"
