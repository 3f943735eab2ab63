"""The one record of self-play, and the batches that are drawn from it."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.hardware import Hardware
from checkers_env import Games, Rules
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import GAME, ONGOING, PLY_LIMIT, REPETITION, VIEW, begin
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.options import unknown_name

Column = tuple[torch.dtype, tuple[int, ...]]  # the type and the shape of one row

TRANSITION: dict[str, Column] = {
    "position": (torch.uint8, (VIEW.itemsize,)),
    "action": (torch.int64, ()),
    "reward": (torch.float32, ()),
    "unshaped_reward": (torch.float32, ()),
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
        drawn         (N,) bool: by `unshaped_reward`, which is `reward` as the game gave it
        truncated     (N,) bool: it was cut short, and has a value still
        next          a Batch of the positions that followed, before any new game began

    So a decision is worth `reward + discount * v`, where v is the next position's value for its
    own mover. A learner adds columns of its own, such as its targets.
    """

    rules: Rules
    _hardware: Hardware
    _columns: dict[str, Tensor]
    _unpacked: dict[str, Tensor]  # columns that have been read by action, and may be edited so
    _derived: dict[str, tuple[Tensor, Tensor]]  # as handed out, and a copy to notice edits by

    def __init__(self, rules: Rules, hardware: Hardware, columns: Mapping[str, Tensor]) -> None:
        vars(self).update(rules=rules, _hardware=hardware, _columns=dict(columns))
        vars(self).update(_unpacked={}, _derived={})

    @property
    def columns(self) -> dict[str, Tensor]:
        """As they are stored. Whatever copies rows reads them here, so no edit is left behind."""
        self.refuse_lost_edits()
        for name, unpacked in self._unpacked.items():
            by_slot = self._unflattened(self.positions.by_slot(unpacked.flatten(end_dim=-2)))
            self._columns[f"packed_{name}"] = by_slot.to(self._columns[f"packed_{name}"].dtype)
        return self._columns

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, rows: Any) -> "Batch":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return record_of(self.rules, self._hardware, columns)

    def __getattr__(self, name: str) -> Tensor:
        columns = vars(self).get("_columns", {})
        if name in columns:
            return columns[name]
        if (packed := columns.get(f"packed_{name}")) is None:  # by slot, to save memory
            known = [column.removeprefix("packed_") for column in columns]
            raise AttributeError(
                unknown_name("column", name, [*known, "observation", "action_mask"])
            )
        if name not in self._unpacked:
            by_action = self.positions.by_action(packed.flatten(end_dim=-2).float())
            self._unpacked[name] = self._unflattened(by_action)
        return self._unpacked[name]

    def __setattr__(self, name: str, column: Tensor) -> None:
        changed = self.with_columns({name: column})
        if name != "position":  # what has been handed out may still be edited
            self._unpacked.pop(name.removeprefix("packed_"), None)
            vars(changed).update(_unpacked=self._unpacked, _derived=self._derived)
        vars(self).clear()  # with all that was derived from the old column
        vars(self).update(vars(changed))

    def with_columns(self, columns: Mapping[str, Tensor]) -> Self:
        """A copy with these columns added or replaced."""
        leading = self.position.shape[:-1]
        for name, column in columns.items():
            if hasattr(Trajectory, name):
                raise _cannot_be_set(name)
            if not isinstance(column, Tensor) or column.shape[: len(leading)] != leading:
                found = tuple(column.shape) if isinstance(column, Tensor) else type(column).__name__
                raise ValueError(
                    f"the column {name!r} must be a tensor whose shape begins with "
                    f"{tuple(leading)}, not {found}"
                )
        return type(self)(self.rules, self._hardware, self.columns | dict(columns))

    def by_slot(self, name: str) -> Tensor:
        """A column of (rows, actions) by slot. A packed one is not expanded on the way."""
        if name in self._columns or name in self._unpacked:
            return self.positions.by_slot(getattr(self, name))
        return getattr(self, f"packed_{name}").float()

    def games(self) -> Games:
        """The positions, to search or to play on from. A trajectory's are flattened.

        Each has a new id, and shows its row's observation. A row keeps the plies until a draw, but
        not the earlier positions, so only repetitions from here on are noticed.
        """
        views = self._hardware.game_device.download(self.positions.views)
        records = np.zeros(len(views), GAME)
        Cpu().run(_game_of_view, len(views), self.rules, views, records)
        return Games(self.rules, records)

    def refuse_lost_edits(self) -> None:
        """ValueError if something that follows from the columns has been edited in place."""
        for name in self._derived:
            self._refuse_edit(name)
        if "next" in vars(self):
            self.next.refuse_lost_edits()

    @cached_property
    def positions(self) -> Positions:
        """For models to read. A trajectory's are flattened."""
        views = self._hardware.records(self.position.flatten(end_dim=-2), VIEW)
        return Positions(self.rules, self._hardware, views)

    @property
    def observation(self) -> Tensor:
        return self._derive("observation", lambda: self._unflattened(self.positions.observation()))

    @property
    def action_mask(self) -> Tensor:
        return self._derive("action_mask", lambda: self._unflattened(self.positions.action_mask()))

    @property
    def to_play(self) -> Tensor:
        return self._hand_out("to_play", self.position[..., _PLAYER_BYTE].long())

    @property
    def ended(self) -> Tensor:
        return self._hand_out("ended", self.terminated | self.truncated)

    @property
    def drawn(self) -> Tensor:
        return self._hand_out("drawn", self.terminated & (self.unshaped_reward == 0))

    @cached_property
    def next(self) -> Self:
        columns = {"position": self.next_position}
        if "next_state" in self.columns:  # of a recurrent network
            columns["state"] = self.next_state
        return type(self)(self.rules, self._hardware, columns)

    def _derive(self, name: str, make: Callable[[], Tensor]) -> Tensor:
        return self._derived[name][0] if name in self._derived else self._hand_out(name, make())

    def _hand_out(self, name: str, tensor: Tensor) -> Tensor:
        if name in self._derived:
            self._refuse_edit(name)
        self._derived[name] = tensor, tensor.clone()
        return tensor

    def _refuse_edit(self, name: str) -> None:
        tensor, original = self._derived[name]
        recording = tensor.is_cuda and torch.cuda.is_current_stream_capturing()
        if not recording and not torch.equal(tensor, original):
            raise _cannot_be_set(name)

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


def concatenate(parts: list[Batch]) -> Batch:
    """The rows of batches that have the same columns."""
    first, all_columns = parts[0], [part.columns for part in parts]
    columns = {name: torch.cat([own[name] for own in all_columns]) for name in all_columns[0]}
    return Batch(first.rules, first._hardware, columns)


def interrupted(steps: Batch, following: Batch) -> Tensor:
    """The steps whose games did not end, and yet were replaced before the following ones."""
    return ~steps.ended & (steps.next_position != following.position).any(dim=-1)


def _cannot_be_set(name: str) -> ValueError:
    return ValueError(
        f"{name} is derived from a batch's other columns, and cannot be set or edited. To learn "
        "from changed observations, pass a changed clone to self.network in `loss`"
    )


@inlined
def _game_of_view(index: int, rules: RuleMasks, views: Array, games: Array) -> None:
    view, game = views[index], games[index]
    begin(rules, game, load_position(view), view.player + 0)
    if view.plies_left < game.plies_left:  # a view does not say which count is running out
        game.quiet = rules.ply_limit - view.plies_left
    game.plies_left, game.repeats = view.plies_left, view.repeats
    if game.verdict == ONGOING and view.repeats + 1 >= rules.repetition_limit:
        game.verdict = REPETITION
    if game.verdict == ONGOING and view.plies_left <= 0:
        game.verdict = PLY_LIMIT
