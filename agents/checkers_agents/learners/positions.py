"""Between `BatchEnv` and the network: positions kept packed, and moves made by policy slot."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from checkers_agents.hardware import Hardware
from checkers_agents.networks.inputs import (
    Layout,
    hop_in_slot,
    slot_count,
    slot_of,
    write_features,
)
from checkers_env import BatchEnv
from checkers_env.devices.base import Buffer
from checkers_env.engine.compiling import inlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import VIEW, copy_view, hops_of
from checkers_env.engine.hops import NO_HOP, has_hop, next_hop
from checkers_env.engine.moves import legal_hops
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks


class Batch(NamedTuple):
    """Positions as the network takes them."""

    features: Tensor  # (positions, features) float32
    legal: Tensor  # (positions, slots) bool
    movers: Tensor  # (positions,) int8: player 0 or 1


class Transition(NamedTuple):
    """One step of each game, from the side of the player who made it.

    The step's value is `reward + carry * v`, where v is the next position's value for its mover.
    """

    reward: Tensor  # (games,) float32
    carry: Tensor  # (games,) float32: 1 if the same player goes on, -1 if the other, 0 at the end


class Positions:
    """Numbered rows of 48 bytes, each a position that is expanded only when it is read."""

    def __init__(self, layout: Layout, hardware: Hardware, rows: int) -> None:
        hardware.require_memory(rows * VIEW.itemsize, f"{rows:,} positions")
        self._layout, self._rules, self._hardware = layout, layout.rules, hardware
        self.views = hardware.games.upload(np.zeros(rows, VIEW))
        self._inputs: dict[int, tuple[Buffer, Buffer, Buffer]] = {}

    def record(self, env: BatchEnv, first_row: int) -> Tensor:
        """Keep the games' positions from `first_row` on, and return their rows."""
        rows = self.views[first_row : first_row + len(env)]
        env.device.run(_record, len(env), self._rules, env.records, rows)
        return torch.arange(first_row, first_row + len(env), device=self._hardware.network)

    def read(self, rows: Tensor) -> Batch:
        """The next read of the same number of rows may overwrite the result."""
        hardware, device, count = self._hardware, self._hardware.games, len(rows)
        if count not in self._inputs:
            legal = device.empty((count, slot_count(self._rules)), bool)
            self._inputs[count] = (
                self._layout.new_features(device, count),
                legal,
                device.empty(count, np.int8),
            )
        buffers = self._inputs[count]
        device.run(_expand, count, self._rules, self.views, hardware.buffer(rows), *buffers)
        return Batch(*map(hardware.tensor, buffers))


def play_slots(env: BatchEnv, hardware: Hardware, slots: Tensor) -> Transition:
    """Step each game by the hop in its slot. A game that `max_steps` cuts short is a draw."""
    actions, movers = env.device.empty(len(env), np.int64), env.device.empty(len(env), np.int64)
    arguments = env.records, hardware.buffer(slots), actions, movers
    env.device.run(_name_action, len(env), env.rules, *arguments)
    step, mover = env.step(actions), hardware.tensor(movers)
    reward = hardware.tensor(step.reward).gather(1, mover[:, None]).squeeze(1)
    sign = torch.where(hardware.tensor(step.to_play) == mover, 1.0, -1.0)
    return Transition(reward, sign * ~hardware.tensor(step.terminated | step.truncated))


def game_metrics(rewards: Tensor, carries: Tensor) -> dict[str, float]:
    """What some transitions show of the games that ended in them."""
    if not (ended := int((carries == 0).sum())):
        return {}
    return {
        "selfplay/draw_rate": 1 - int((rewards != 0).sum()) / ended,
        "selfplay/steps_per_game": carries.numel() / ended,
    }


@inlined
def _record(index: int, rules: RuleMasks, games: Array, views: Array) -> None:
    copy_view(games[index], views[index])


@inlined
def _expand(
    index: int,
    rules: RuleMasks,
    views: Array,
    rows: Array,
    features: Array,
    legal: Array,
    movers: Array,
) -> None:
    view = views[rows[index]]
    movers[index] = view.player
    write_features(rules, view, features[index])
    for slot in range(legal.shape[1]):
        legal[index, slot] = False
    hops = legal_hops(rules, load_position(view))
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        legal[index, slot_of(rules, hop)] = True
        hop = next_hop(hops, hop)


@inlined
def _name_action(
    index: int, rules: RuleMasks, games: Array, slots: Array, actions: Array, movers: Array
) -> None:
    """A slot with no legal hop gets an action that the environment refuses."""
    game, slot = games[index], slots[index]
    actions[index], movers[index] = -1, game.player
    if 0 <= slot < 4 * rules.square_count and has_hop(hops_of(game), hop_in_slot(rules, slot)):
        actions[index] = action_of(rules, load_position(game), hop_in_slot(rules, slot))
