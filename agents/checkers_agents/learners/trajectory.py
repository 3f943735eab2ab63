"""The one record of self-play, and the batches that are drawn from it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.hardware import Hardware
from checkers_env import Rules
from checkers_env.engine.game import VIEW
from checkers_env.options import unknown_name

Column = tuple[torch.dtype, tuple[int, ...]]  # the type and the shape of one row

TRANSITION: dict[str, Column] = {
    "position": (torch.uint8, (VIEW.itemsize,)),
    "action": (torch.int64, ()),
    "reward": (torch.float32, ()),
    "discount": (torch.float32, ()),
    "terminated": (torch.bool, ()),
    "truncated": (torch.bool, ()),
    "next_position": (torch.uint8, (VIEW.itemsize,)),
}
_PLAYER_BYTE = VIEW.fields["player"][1]  # type: ignore[index]


class Batch:
    """Rows of transitions. Each column is an attribute, and is expanded only when it is read.

    A transition is a decision and the forced hops that follow it, from the side of its mover:

        observation   (N, size, size, 8) float32
        action_mask   (N, actions) bool
        to_play       (N,) int64: player 0 or 1
        action        (N,) int64
        reward        (N,) float32
        discount      (N,) float32: 1 if the same player moves next, -1 if the other, 0 at the end
        terminated    (N,) bool: the game was won or drawn
        truncated     (N,) bool: it was cut short, and has a value still
        next          a Batch of the positions that followed, before any new game began

    So a decision is worth `reward + discount * v`, where v is the next position's value for its
    own mover. A learner adds columns of its own, such as its targets.
    """

    rules: Rules
    columns: dict[str, Tensor]
    _hardware: Hardware

    def __init__(self, rules: Rules, hardware: Hardware, columns: Mapping[str, Tensor]) -> None:
        vars(self).update(rules=rules, _hardware=hardware, columns=dict(columns))

    def __len__(self) -> int:
        return len(self.columns["position"])

    def __getitem__(self, rows: Any) -> "Batch":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return record_of(self.rules, self._hardware, columns)

    def __getattr__(self, name: str) -> Tensor:
        columns = vars(self).get("columns", {})
        if name in columns:
            return columns[name]
        if (packed := columns.get(f"packed_{name}")) is None:  # by slot, to save memory
            known = [column.removeprefix("packed_") for column in columns]
            raise AttributeError(
                unknown_name("column", name, [*known, "observation", "action_mask"])
            )
        return self._unflattened(self.positions.by_action(packed.flatten(end_dim=-2).float()))

    def __setattr__(self, name: str, column: Tensor) -> None:
        self.columns.update(self.with_columns({name: column}).columns)

    def with_columns(self, columns: Mapping[str, Tensor]) -> Self:
        """A copy with these columns added or replaced."""
        leading = self.columns["position"].shape[:-1]
        for name, column in columns.items():
            if hasattr(Trajectory, name):
                raise ValueError(
                    f"{name} follows from a batch's positions, and cannot be set. To learn from "
                    "changed observations, pass them to self.network in `loss`"
                )
            if not isinstance(column, Tensor) or column.shape[: len(leading)] != leading:
                found = tuple(column.shape) if isinstance(column, Tensor) else type(column).__name__
                raise ValueError(
                    f"the column {name!r} must be a tensor whose shape begins with "
                    f"{tuple(leading)}, not {found}"
                )
        return type(self)(self.rules, self._hardware, self.columns | dict(columns))

    @cached_property
    def positions(self) -> Positions:
        """For models to read. A trajectory's are flattened."""
        views = self._hardware.records(self.position.flatten(end_dim=-2), VIEW)
        return Positions(self.rules, self._hardware, views)

    @cached_property
    def observation(self) -> Tensor:
        return self._unflattened(self.positions.observation())

    @cached_property
    def action_mask(self) -> Tensor:
        return self._unflattened(self.positions.action_mask())

    @property
    def to_play(self) -> Tensor:
        return self.position[..., _PLAYER_BYTE].long()

    @property
    def ended(self) -> Tensor:
        return self.terminated | self.truncated

    @property
    def next(self) -> Self:
        columns = {"position": self.next_position}
        if "next_state" in self.columns:  # of a recurrent network
            columns["state"] = self.next_state
        return type(self)(self.rules, self._hardware, columns)

    def _unflattened(self, rows: Tensor) -> Tensor:
        return rows.unflatten(0, self.position.shape[:-1])


class Trajectory(Batch):
    """Transitions in the order of play: every column begins with (steps, games).

    Where a game has terminated or was truncated, the next step belongs to a new one.
    """

    def flatten(self) -> Batch:
        columns = {name: column.flatten(0, 1) for name, column in self.columns.items()}
        return Batch(self.rules, self._hardware, columns)


def record_of(rules: Rules, hardware: Hardware, columns: Mapping[str, Tensor]) -> Batch:
    """A trajectory if the columns begin with (steps, games), and else a batch."""
    return (Trajectory if columns["position"].dim() > 2 else Batch)(rules, hardware, columns)
