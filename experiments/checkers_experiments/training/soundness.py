"""Checks after each iteration that training is still training what it seems to."""

import math
from pathlib import Path

import torch
from torch import nn

from checkers_agents.learners import Learner

# Weights that are still finite can overflow the next iteration's sums, and must not be saved.
_MAX_WEIGHT = 1e6


def require_no_divergence(
    learner: Learner, metrics: dict[str, float], iteration: int, folder: Path
) -> None:
    weights = [weight.detach() for weight in learner.network.parameters() if weight.requires_grad]
    ends = torch.stack([end.float() for w in weights if w.numel() for end in w.aminmax()])
    faults = {name: value for name, value in metrics.items() if not math.isfinite(value)}
    if not (largest := float(ends.abs().max())) <= _MAX_WEIGHT:
        faults["a weight"] = largest
    for name, value in faults.items():
        raise ValueError(
            f"training diverged in iteration {iteration}: {name} is {value:.3g}. The last save in "
            f"{folder} is intact; resuming it with a lower optimizer.learning_rate may help"
        )


def require_all_weights_trained(learner: Learner) -> None:
    """A layer that a learner adds to itself or to its network would otherwise never move."""
    parts = vars(learner)
    trained = set(learner.optimizer.parameters)
    for part in parts.values():
        if isinstance(part, torch.optim.Optimizer):
            trained.update(weight for group in part.param_groups for weight in group["params"])
    for name, part in parts.items():
        weights = part.parameters() if isinstance(part, nn.Module) else [part]
        if any(
            isinstance(weight, nn.Parameter) and weight.grad is not None and weight not in trained
            for weight in weights
        ):
            raise ValueError(
                f"the loss depends on weights in the learner's {name.lstrip('_')!r} that no "
                "optimizer holds. Make them in make_network, or freeze them with "
                "requires_grad_(False)"
            )
