"""From observations to features, and between slots and actions, in pure torch.

`features.py` does the same from packed positions. Both read the engine's tables, and this form
needs no rules: it never asks which hops are legal.
"""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from checkers_agents.networks.features import slot_count, slot_of
from checkers_env import Rules
from checkers_env.engine.encoding import (
    BLOCKERS,
    COUNTDOWN,
    FOE_KINGS,
    FOE_MEN,
    JUMPER,
    REPEATED,
)
from checkers_env.engine.rule_masks import rule_masks_array


class Encoding(nn.Module):
    cells: Tensor  # of each playing square, counted row by row
    near_slots: Tensor  # of each action
    far_slots: Tensor  # of the same action as a jump, which differs only where kings do not fly

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        tables = rule_masks_array(rules).view(np.recarray)[0]
        self.squares, self.slot_count = len(rules.geometry.squares), slot_count(rules)
        self.countdown_length = int(tables.countdown_length)
        near, far = tables.hops_of_action[: rules.num_actions].astype(np.int64).T
        add_table(self, "cells", tables.cell_of_bit[tables.bit_of_square[: self.squares]])
        add_table(self, "near_slots", slot_of(tables, near))
        add_table(self, "far_slots", slot_of(tables, far))

    def planes(self, observations: Tensor) -> Tensor:
        """(positions, planes, playing squares). A mirrored board reads as its mirror image."""
        return observations.flatten(1, 2).index_select(1, self.cells).transpose(1, 2)

    def features(self, observations: Tensor) -> Tensor:
        """All but the exposure marks."""
        planes = self.planes(observations)
        parts = (
            planes[:, :JUMPER].flatten(1),
            planes[:, JUMPER] - planes[:, BLOCKERS],
            observations[..., REPEATED].flatten(1).mean(dim=1, keepdim=True),
            observations[..., COUNTDOWN].flatten(1).sum(dim=1, keepdim=True)
            / self.countdown_length,
        )
        return torch.cat(parts, dim=1)

    def slots(self, observations: Tensor) -> Tensor:
        """(positions, actions): each action's slot. An illegal one may share another's."""
        planes = self.planes(observations)
        foe = planes[:, FOE_MEN] + planes[:, FOE_KINGS]
        jumps = foe.index_select(1, self.near_slots % self.squares) > 0.5
        return torch.where(jumps, self.far_slots, self.near_slots)

    def by_slot(self, by_action: Tensor, slots: Tensor) -> Tensor:
        """Illegal actions must hold 0."""
        return by_action.new_zeros(slots.shape[0], self.slot_count).scatter_add(1, slots, by_action)


def add_table(module: nn.Module, name: str, table: ArrayLike) -> None:
    """Whole numbers that move with a module, and are not saved with its weights."""
    # On the CPU explicitly, since a checkpoint's network is first built on the meta device.
    tensor = torch.tensor(np.array(table, np.int64), device="cpu")
    module.register_buffer(name, tensor, persistent=False)
