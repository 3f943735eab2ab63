"""The budgets that end a run."""

from collections.abc import Mapping
from typing import Any

# Each kind of budget, and the counter that spends it.
BUDGETS = {
    "minutes": "seconds",
    "steps": "steps",
    "evaluations": "evaluations",
    "flops": "training_flops",
}


def budget_text(unit: str, *amounts: float) -> str:
    """Such as "5 minutes", or for several amounts "1e+12 to 4e+13 FLOPs"."""
    ends = dict.fromkeys([min(amounts), max(amounts)])
    if unit == "flops":
        return f"{' to '.join(f'{end:.4g}' for end in ends)} FLOPs"
    noun = unit.removesuffix("s") if amounts == (1,) else unit
    return f"{' to '.join(f'{end:,.12g}' for end in ends)} {noun}"


def spent_share(spending: Mapping[str, Any], budgets: Mapping[str, float]) -> float:
    """Of whichever budget is nearest its end, by a row of metrics or a checkpoint's card."""
    shares = (
        spending[BUDGETS[unit]] / (60 if unit == "minutes" else 1) / amount
        for unit, amount in budgets.items()
    )
    return max(shares)
