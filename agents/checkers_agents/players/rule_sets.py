"""Which rule set some players are to play."""

from collections.abc import Iterable

from checkers_agents.weights.shipped import CHAMPION
from checkers_agents.weights.transfer import why_unfit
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
            is_champion = profile.rule_sets == CHAMPION.rule_sets
            advice = (
                ". To train a network for other rules, run `checkers train nnue --variant`"
                * is_champion
            )
            raise ValueError(f"{profile.description} was made for {why}{advice}")
    return rules
