"""What AlphaZero's value head learns, from (steps, games) estimates and what followed each."""

import torch
from torch import Tensor

from checkers_agents.learners.selfplay import CUT_SHORT, DRAWN, LOST, OTHER_MOVER, WON


def lambda_returns(values: Tensor, sequels: Tensor, trace_decay: float, discount: float) -> Tensor:
    """The value of each decision, for the player who made it."""
    results = (sequels == WON).float() - (sequels == LOST).float()
    carries = torch.where(sequels == OTHER_MOVER, -discount, discount)
    return _traced_back(values, results, carries, sequels, trace_decay)


def draw_returns(draws: Tensor, sequels: Tensor, trace_decay: float) -> Tensor:
    """The chance of a draw, which is the same for both players."""
    results = (sequels == DRAWN).float()
    return _traced_back(draws, results, torch.ones_like(draws), sequels, trace_decay)


def outcome_chances(values: Tensor, draws: Tensor) -> Tensor:
    """(positions, 3) for a win, a draw and a loss. Where the two disagree, the value holds."""
    draws = torch.minimum(draws, 1 - values.abs())
    return torch.stack([(1 - draws + values) / 2, draws, (1 - draws - values) / 2], dim=1)


def _traced_back(
    estimates: Tensor, results: Tensor, carries: Tensor, sequels: Tensor, trace_decay: float
) -> Tensor:
    ended = (sequels >= WON) & (sequels != CUT_SHORT)
    returns = estimates.clone()
    for step in reversed(range(len(estimates))):
        ahead = estimates[step]  # all that is known where the game or the rollout was cut short
        if step + 1 < len(estimates):
            ahead = torch.where(sequels[step] < WON, carries[step] * returns[step + 1], ahead)
        returns[step].lerp_(torch.where(ended[step], results[step], ahead), trace_decay)
    return returns
