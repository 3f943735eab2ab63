"""What AlphaZero and MuZero record of a search at each decision, and the value that they learn."""

import torch
from torch import Tensor

from checkers_agents.learners.returns import search_returns
from checkers_agents.learners.trajectory import TRANSITION, Column, Trajectory
from checkers_agents.networks.features import slot_count
from checkers_agents.search.mcts import Roots
from checkers_env import Rules


def search_columns(roots: Roots) -> dict[str, Tensor]:
    """Copies, since the next search writes to the same tensors."""
    return {
        "action": roots.action.clone(),
        "packed_policy_target": roots.policy.half(),
        "search_value": roots.value.clone(),
    }


def value_targets(trajectory: Trajectory, discount: float, trace_decay: float) -> Tensor:
    """The lambda-returns of the searches' values."""
    steps = trajectory.search_value, trajectory.reward, trajectory.discount, trajectory.truncated
    return search_returns(*steps, discount, trace_decay)


def replayed_columns(rules: Rules, *further: str) -> dict[str, Column]:
    """For the replay buffer. Each of the `further` columns holds one number for each row."""
    scalars = dict.fromkeys(["search_value", "value_target", *further], (torch.float32, ()))
    return TRANSITION | scalars | {"packed_policy_target": (torch.float16, (slot_count(rules),))}
