"""Positions that stay packed in 48 bytes each until something asks for another form."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from checkers_agents.networks.features import (
    feature_count,
    slot_count,
    write_features,
    write_slot,
    write_slot_actions,
)
from checkers_agents.runtime.hardware import Hardware
from checkers_env import Rules, variant_name
from checkers_env.devices.base import Buffer
from checkers_env.devices.cpu import Cpu
from checkers_env.engine import encoding
from checkers_env.engine.compiling import inlined
from checkers_env.engine.encoding import draw_planes, mark_actions
from checkers_env.engine.game import VIEW
from checkers_env.engine.moves import legal_hops
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_array
from checkers_env.envs.saved_games import are_sound


class Positions:
    """`views` are engine records on the games' device. Tensors lie on the network's."""

    def __init__(self, rules: Rules, hardware: Hardware, views: Buffer) -> None:
        self.rules, self._hardware, self.views = rules, hardware, views
        self._slots: tuple[Tensor, Tensor] | None = None

    @classmethod
    def of_games(cls, rules: Rules, hardware: Hardware, games: Buffer) -> Self:
        return cls(rules, hardware, hardware.records(pack(hardware, games), VIEW))

    @classmethod
    def of_observations(cls, rules: Rules, observations: Tensor) -> Self:
        """ValueError unless each is what an environment shows of some position."""
        planes = observations.detach().float().cpu().numpy()
        views = _decode(rules, planes != 0)
        positions = cls(rules, Hardware(Cpu(), observations.device), views)
        if not (are_sound(rules, views) and np.array_equal(positions.planes(), planes)):
            raise ValueError(
                f"these are not observations of positions in {variant_name(rules)}, "
                "which are all that a built-in network reads"
            )
        return positions

    def __len__(self) -> int:
        return len(self.views)

    @property
    def on_cpu(self) -> bool:
        return self._hardware.game_device.name == self._hardware.network_device.type == "cpu"

    def padded(self, rows: int) -> "Positions":
        """With copies of the first positions at the end. They must be on the CPU."""
        views = self.views.take(np.arange(len(self) + rows), mode="wrap")
        return Positions(self.rules, self._hardware, views)

    def planes(self) -> Buffer:
        """The observations as the environments give them."""
        cells = self._fill(draw_planes, self.rules.size**2, np.int64)
        return self._hardware.game_device.planes(cells, (len(self), *self.rules.observation_shape))

    def masks(self) -> Buffer:
        """The action masks as the environments give them."""
        return self._fill(_write_mask, self.rules.num_actions, np.int8)

    def observation(self) -> Tensor:
        if not self.on_cpu:
            place = self._hardware.network_device
            return torch.as_tensor(self.planes(), dtype=torch.float32, device=place)
        # Torch would convert more slowly, and into fresh pages each time.
        size, count = self.rules.size, len(self)
        cells = self._hardware.game_device.empty((count, size**2), np.int64)
        floats = self._fill(_write_floats, 8 * size**2, np.float32, cells)
        return torch.from_numpy(floats.reshape(count, size, size, 8))

    def action_mask(self) -> Tensor:
        return self._hardware.tensor(self.masks()).view(torch.bool)

    def features(self, exposure: bool, exchanges: bool) -> Tensor:
        width = feature_count(self.rules, exposure, exchanges)
        return self._hardware.tensor(self._fill(write_features, width, np.float32))

    def slots(self) -> tuple[Tensor, Tensor]:
        """For each slot, its action, and whether it holds a legal one at all."""
        if self._slots is None:
            width, tensor = slot_count(self.rules), self._hardware.tensor
            actions = self._hardware.game_device.empty((len(self), width), np.int64)
            legal = self._fill(write_slot_actions, width, bool, actions)
            self._slots = tensor(actions), tensor(legal)
        return self._slots

    def slots_of(self, actions: Tensor) -> Tensor:
        """The slot of each position's action, or -1 for an illegal one."""
        if actions.shape != (len(self),):
            raise ValueError(f"expected {len(self)} actions, not shape {tuple(actions.shape)}")
        given = self._hardware.buffer(actions.long())
        return self._hardware.tensor(self._fill(write_slot, None, np.int64, given))

    def by_action(self, by_slot: Tensor) -> Tensor:
        """The same numbers in the order of the environments' actions. Illegal ones get 0."""
        actions, legal = self.slots()
        spread = by_slot.new_zeros(len(self), self.rules.num_actions)
        return spread.scatter_add_(1, actions, torch.where(legal, by_slot, 0))

    def by_slot(self, by_action: Tensor) -> Tensor:
        actions, legal = self.slots()
        return by_action.gather(1, actions) * legal

    def _fill(self, body: Callable[..., None], width: int | None, kind: Any, *more: Any) -> Buffer:
        device = self._hardware.game_device
        result = device.empty(len(self) if width is None else (len(self), width), kind)
        device.run(body, len(self), self.rules, self.views, *more, result)
        return result


def pack(hardware: Hardware, games: Buffer) -> Tensor:
    """The games' positions as (games, 48) bytes. A game's record begins with its view."""
    return (
        hardware.bytes(games)[:, : VIEW.itemsize]
        .to(hardware.network_device, copy=True)
        .contiguous()
    )


def _decode(rules: Rules, is_set: Array) -> Array:
    geometry = rules.geometry
    rows, columns = np.array([geometry.cell(square) for square in geometry.squares]).T
    bits = np.array([1 << geometry.bit_index(square) for square in geometry.squares], np.uint64)
    boards = (is_set[:, rows, columns].transpose(2, 0, 1) @ bits).view(np.int64)
    views = np.zeros(len(is_set), VIEW)
    views["own"] = boards[encoding.OWN_MEN] | boards[encoding.OWN_KINGS]
    views["foe"] = boards[encoding.FOE_MEN] | boards[encoding.FOE_KINGS]
    views["kings"] = boards[encoding.OWN_KINGS] | boards[encoding.FOE_KINGS]
    views["jumper"], views["blockers"] = boards[encoding.JUMPER], boards[encoding.BLOCKERS]
    views["repeats"] = is_set[:, 0, 0, encoding.REPEATED]
    counted = is_set[..., encoding.COUNTDOWN].sum(axis=(1, 2))
    views["plies_left"] = rule_masks_array(rules)["countdown_length"] - counted
    return views


@inlined
def _write_floats(index: int, rules: RuleMasks, views: Array, cells: Array, floats: Array) -> None:
    draw_planes(index, rules, views, cells)
    planes, row = cells[index].view(np.int8), floats[index]
    for entry in range(len(row)):
        row[entry] = planes[entry]


@inlined
def _write_mask(index: int, rules: RuleMasks, views: Array, masks: Array) -> None:
    position = load_position(views[index])
    mark_actions(index, rules, position, legal_hops(rules, position), masks)
