"""Checks after each iteration that training is still training what it seems to."""

import math
from pathlib import Path

import numpy as np
import torch

from checkers_agents.learners import Learner
from checkers_agents.runtime.hardware import widest_float
from checkers_experiments.training.process_group import ProcessGroup

# Weights that are still finite can overflow the next iteration's sums, and must not be saved.
_MAX_WEIGHT = 1e6
_MAX_IDLE_ITERATIONS = 100  # a learner may spend some on learning alone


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
            f"{folder} is intact, and a lower optimizer.learning_rate may help"
        )


def require_all_weights_trained(learner: Learner) -> None:
    """A layer that a learner adds to itself or to its network would otherwise never move."""
    idle = learner.optimizer.reached - set(learner.optimizer.parameters)
    learner.optimizer.reached.clear()
    for part in vars(learner).values():
        if isinstance(part, torch.optim.Optimizer):
            idle -= {weight for group in part.param_groups for weight in group["params"]}
    if idle:
        shapes = ", ".join(sorted({str(tuple(weight.shape)) for weight in idle})[:4])
        raise ValueError(
            f"the loss depends on weights that no optimizer holds. Their shapes are {shapes}. "
            "Create them in make_network, or freeze them with requires_grad_(False)"
        )


def require_opponents_played(learner: Learner) -> None:
    if learner.league and not learner.league.has_played:
        raise ValueError(
            "the opponents never played. They play only in self.rollout, which this learner "
            "never calls"
        )


def require_one_run(folder: Path, seed: int, group: ProcessGroup) -> None:
    """A script that gave each rank a run of its own would get only rank 0's."""
    if group.total([(folder.name, seed) != group.from_leader((folder.name, seed))])[0]:
        raise ValueError("all ranks train one network, so they need the same run_dir and seed")


def require_spending(idle_iterations: int, budgets: list[str]) -> None:
    if idle_iterations >= _MAX_IDLE_ITERATIONS:
        raise ValueError(
            f"the learner reported 0 {' and 0 '.join(budgets)} in {idle_iterations} iterations in "
            "a row, so the run would never end. Count them in its Report, or set minutes instead"
        )


def require_same_weights(learner: Learner, group: ProcessGroup) -> None:
    """Only rank 0's are saved. Machines may round differently, so near enough will do."""
    if group.size > 1:
        weights = learner.network.parameters()
        own = [float(weight.detach().sum(dtype=widest_float(weight.device))) for weight in weights]
        if not np.allclose(own, group.from_leader(own), rtol=1e-3, atol=1e-3):
            raise ValueError(
                "the ranks' weights drifted apart. Train with self.optimizer, which is the only "
                "one that averages gradients over the ranks"
            )
