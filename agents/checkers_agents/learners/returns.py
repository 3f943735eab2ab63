"""Returns for two players who take turns. Every learner's value target is made here."""

import torch
from torch import Tensor


def lambda_returns(
    rewards: Tensor,
    discounts: Tensor,
    truncated: Tensor,
    next_values: Tensor,
    trace_decay: float,
) -> Tensor:
    """The TD(lambda) return of each step, for its mover. All tensors are (steps, games).

    A truncated game and the last step bootstrap from `next_values` alone.

    Args:
        discounts: Negative where the mover changes, and 0 where the game has terminated.
        next_values: Of the position that followed each step, for that position's mover.
        trace_decay: Lambda. 0 gives one-step returns, and 1 looks as far ahead as the steps reach.
    """
    returns = rewards + discounts * next_values
    traces = trace_decay * discounts * ~truncated
    for step in reversed(range(len(returns) - 1)):
        returns[step] += traces[step] * (returns[step + 1] - next_values[step])
    return returns


def following(values: Tensor, truncated: Tensor, final_values: Tensor) -> Tensor:
    """Each step's next value: the next step's own, or `final_values` where the game has no more."""
    return torch.where(bootstraps(truncated), final_values, values.roll(-1, dims=0))


def bootstraps(truncated: Tensor) -> Tensor:
    """The steps after which the game goes on outside the trajectory."""
    return torch.cat([truncated[:-1], torch.ones_like(truncated[:1])])


def outcome_chances(values: Tensor, draws: Tensor) -> Tensor:
    """(positions, 3) for a win, a draw and a loss. Where the two disagree, the value holds."""
    values = values.clamp(-1, 1)  # shaped rewards can add up to more
    draws = torch.minimum(draws, 1 - values.abs())
    return torch.stack([(1 - draws + values) / 2, draws, (1 - draws - values) / 2], dim=1)
