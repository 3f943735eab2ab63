"""Whether what was made for one rule set may play another."""

from checkers_env import Rules, variant_name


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
