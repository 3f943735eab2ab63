"""The replay buffer, which sizes itself and checks what it is restored from."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor

from checkers_agents.learners.trajectory import (
    TRANSITION,
    Batch,
    Column,
    Trajectory,
    interrupted,
    record_of,
)
from checkers_agents.runtime.hardware import Hardware
from checkers_env import Rules
from checkers_env.engine.game import VIEW
from checkers_env.envs.saved_games import are_sound

_WRITTEN = "steps_written"


def row_bytes(columns: Mapping[str, Column]) -> int:
    return sum(kind.itemsize * math.prod(row) for kind, row in columns.values())


class ReplayBuffer:
    """A ring of the last `steps` steps of `games` games, with their positions packed.

    `columns` are those that its learner reads. Any others that it is given are kept as well.
    A place is an index into `trajectory().flatten()`. To change what is replayed, override `draw`.
    """

    transient: ClassVar[tuple[str, ...]] = (
        "_rules",
        "_steps",
        "_games",
        "_written",
        "_columns",
        "_places",
    )

    def __init__(
        self,
        rules: Rules,
        hardware: Hardware,
        steps: int,
        games: int,
        columns: Mapping[str, Column] = TRANSITION,
    ) -> None:
        self._rules, self._hardware, self._steps, self._games = rules, hardware, steps, games
        self._written = torch.zeros((), dtype=torch.int64)  # steps, since the run began
        self._columns: dict[str, Tensor] = {}
        for name, (kind, row) in columns.items():
            self._allocate(name, kind, row)

    def add(self, trajectory: Trajectory) -> None:
        given = trajectory.columns.keys()
        if missing := self._columns.keys() - given:
            raise ValueError(
                f"the trajectory has no {min(missing)!r}. Your `collect` and `targets` must also "
                "return the columns that the base class returns"
            )
        if self._written and (new := given - self._columns.keys()):
            raise ValueError(f"only some of the replay buffer's rows would have {min(new)!r}")
        if self._written and "next_position" in given:  # else sequences would join unlike games
            last = self._newest(1)
            newest = self[last * self._games + torch.arange(self._games, device=last.device)]
            self._columns["truncated"][last] |= interrupted(newest, trajectory[0])
        self._written += len(trajectory)
        self.replace(trajectory.columns)

    def sample(self, count: int, random: torch.Generator) -> Batch:
        """`count` transitions, with replacement."""
        return self.sequences(count, 1, random)[0]

    def sequences(self, count: int, length: int, random: torch.Generator) -> Trajectory:
        """(length, count) transitions that follow each other, across rollouts.

        As in any trajectory, the step after one that has `ended` belongs to a new game.
        """
        if not 1 <= length <= self.steps:
            raise ValueError(
                f"the replay buffer holds {self.steps} steps, too few for a sequence of {length}"
            )
        places = self._places[: (self.steps - length + 1) * self._games]
        offsets = self._games * torch.arange(length, device=random.device)[:, None]
        drawn = self[self.rows(self.draw(places, count, random) + offsets)]
        return Trajectory(self._rules, self._hardware, drawn.columns)

    def draw(self, places: Tensor, count: int, random: torch.Generator) -> Tensor:
        """`count` of these places, with equal chance. Every learner's samples are chosen here."""
        return places[torch.randint(len(places), (count,), generator=random, device=random.device)]

    def replace(self, columns: Mapping[str, Tensor]) -> None:
        """Write these (steps, games) columns over those of the newest steps."""
        for name, column in columns.items():
            if name not in self._columns:
                self._allocate(name, column.dtype, tuple(column.shape[2:]))
            kept, newest = self._columns[name], column[-self._steps :]
            kept[self._newest(len(newest))] = newest.detach().to(kept.dtype)

    def trajectory(self) -> Trajectory:
        """All that it holds, oldest first."""
        order = self._newest(self.steps)
        columns = {name: column[order] for name, column in self._columns.items()}
        return Trajectory(self._rules, self._hardware, columns)

    @property
    def steps(self) -> int:
        return min(self.steps_written, self._steps)

    @property
    def steps_written(self) -> int:
        return int(self._written)

    def updates_due(self, trajectory: Batch, reuse: float, batch_size: int) -> int:
        """The gradient steps that keep the replay ratio at `reuse`."""
        return max(1, round(reuse * len(trajectory) * self._games / batch_size))

    def rows(self, places: Tensor) -> Tensor:
        """Where the ring keeps these places."""
        oldest = (self.steps_written - self.steps) * self._games
        return (oldest + places) % (self._steps * self._games)

    def __getitem__(self, rows: Tensor) -> Batch:
        """Rows of two dimensions give a trajectory."""
        columns = {
            name: column.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)
            for name, column in self._columns.items()
        }
        return record_of(self._rules, self._hardware, columns)

    def state_dict(self) -> dict[str, Tensor]:
        return self._columns | {_WRITTEN: self._written}

    def make_room(self, saved: Mapping[str, Tensor]) -> None:
        """Before a restore: take on the saved columns that a subclass added to its learner's."""
        for name in saved.keys() - self.state_dict().keys():
            self._allocate(name, saved[name].dtype, tuple(saved[name].shape[2:]))

    def check(self) -> None:
        """After a restore, since kernels take positions on trust."""
        if not 0 <= self._written < 2**62 // self._games:
            raise ValueError("the saved run's 'replay.steps_written' is out of range")
        for name in self._columns.keys() & {"position", "next_position"}:
            if not are_sound(self._rules, self._columns[name].cpu().numpy().view(VIEW)):
                raise ValueError(f"the saved run's 'replay.{name}' holds an impossible position")
        if "action" in self._columns:
            held = self.trajectory().flatten()
            if (held.positions.slots_of(held.action) < 0).any():
                raise ValueError("the saved run's 'replay.action' holds an illegal action")

    @cached_property
    def _places(self) -> Tensor:
        return torch.arange(self._steps * self._games, device=self._hardware.network_device)

    def _newest(self, steps: int) -> Tensor:
        end = self.steps_written
        return torch.arange(end - steps, end, device=self._hardware.network_device) % self._steps

    def _allocate(self, name: str, kind: torch.dtype, row: tuple[int, ...]) -> None:
        shape = self._steps, self._games, *row
        self._hardware.require_memory(math.prod(shape) * kind.itemsize, f"replay of {name!r}")
        self._columns[name] = torch.zeros(shape, dtype=kind, device=self._hardware.network_device)
