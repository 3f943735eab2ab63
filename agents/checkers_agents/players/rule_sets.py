"""Which rule set some players are to play."""

from collections.abc import Iterable

from checkers_agents.weights.shipped import named_rules
from checkers_agents.weights.transfer import transfer_refusal
from checkers_env import Rules, get_rules
from checkers_env.playing.player import Profile
from checkers_env.variants import Variant


def rules_for(
    profiles: Iterable[Profile], variant: Variant | None, usual: str = "american"
) -> Rules:
    """The variant, or else the one rule set that an agent was made for, or else the usual one.

    ValueError if an agent cannot play it.
    """
    bound = [profile for profile in profiles if profile.rule_sets]
    own = (profile.rule_sets[0] for profile in bound if len(profile.rule_sets) == 1)
    rules = get_rules(next(own, usual) if variant is None else variant)
    for profile in bound:
        if why := why_unfit(profile.rule_sets, profile.transfer, rules):
            is_champion = len(profile.rule_sets) > 1
            advice = ". `checkers train nnue --variant` trains another" * is_champion
            raise ValueError(f"{profile.description} was made for {why}{advice}")
    return rules


def why_unfit(rule_sets: tuple[Rules, ...], transfer: bool | None, rules: Rules) -> str | None:
    """As `transfer_refusal`, for what was made for several rule sets, or with none for all."""
    if not rule_sets or rules in rule_sets:
        return None
    named = named_rules(rules)
    return transfer_refusal(rules, named if named in rule_sets else rule_sets[0], transfer)
