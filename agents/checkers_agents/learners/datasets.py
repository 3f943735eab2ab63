"""Reading the files of `checkers dataset` as batches, in memory that does not grow with them."""

import hashlib
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from tokenize import TokenError
from typing import IO, Any
from weakref import finalize
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch
from torch import Tensor

from checkers_agents.learners.trajectory import Batch, concatenate
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.hardware import Hardware, choose_hardware
from checkers_agents.runtime.paths import user_path
from checkers_env import Rules, get_rules
from checkers_env.engine.records import Array
from checkers_env.envs.registry import ENCODING_VERSION
from checkers_env.options import whole_number
from checkers_env.saving import naming_failures

_CHUNK = 4096  # rows
_FROM_ALL_SOURCES = ("observation", "to_play", "action", "result", "test", "forced")
_TRANSITION = ("reward", "discount", "terminated", "truncated", "next_observation", "next_to_play")
_REQUIRED = {1: _FROM_ALL_SOURCES, 2: _FROM_ALL_SOURCES + _TRANSITION}  # by the format's version
_DAMAGE = (ValueError, BadZipFile, zlib.error, EOFError, RuntimeError, OSError, TokenError)


class DatasetReader:
    """A dataset on disk. ValueError names a file that is not one, or that is damaged.

    Attributes:
        rules: Those of its games.
        source: The agent or the PDN file that they came from.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = user_path(path)
        if not self.path.is_file():
            raise FileNotFoundError(f"there is no dataset at {self.path}")
        with self._opened() as archive:
            facts = _facts(archive)
            self.rules, self.source = get_rules(facts["variant"]), str(facts.get("source"))
            self._required = _REQUIRED[facts["format"]]

    def batches(self, rows: int = _CHUNK) -> Iterator[Batch]:
        """All its rows in order, so many at a time, on the CPU."""
        rows = whole_number("rows", rows, 1, 2**40)
        with self._opened() as archive, ExitStack() as stack:
            arrays = {
                name.removesuffix(".npy"): _StoredArray(stack.enter_context(archive.open(name)))
                for name in archive.namelist()
                if not name.endswith("action_mask.npy")  # a batch draws them itself
            }
            for _ in range(0, _checked_length(self.rules, arrays, self._required), rows):
                yield _batch_of(self.rules, {name: a.read(rows) for name, a in arrays.items()})

    def load(self) -> Batch:
        """All its rows in one batch."""
        return concatenate(list(self.batches()))

    def digest(self) -> str:
        """The file's SHA-256."""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextmanager
    def _opened(self) -> Iterator[ZipFile]:
        try:
            with ZipFile(self.path) as archive:
                yield archive
        except _DAMAGE as error:
            raise ValueError(f"{self.path} cannot be read as a dataset: {error}") from None


class RowFile:
    """Rows in a temporary file, to read in any order, which a compressed file does not allow.

    A memory map would be simpler, but each page that it touches counts as the process's memory.
    """

    def __init__(self, rules: Rules, hardware: Hardware) -> None:
        self._rules, self._hardware, self._rows = rules, hardware, 0
        self._file = TemporaryFile()  # noqa: SIM115
        finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._rows

    def append(self, batch: Batch) -> None:
        """All batches have the same columns, and come before the first read."""
        columns = {name: column.numpy() for name, column in batch.columns.items()}
        self._row = np.dtype([(name, c.dtype, c.shape[1:]) for name, c in columns.items()])
        with naming_failures(f"a dataset's unpacked rows in {gettempdir()}"):
            self._file.write(np.rec.fromarrays(list(columns.values()), self._row).tobytes())
            self._file.flush()
        self._rows += len(batch)

    def sample(self, reads: int, length: int, random: torch.Generator) -> Batch:
        """`length` rows from each of so many random starts. All rows have the same chance."""
        starts = torch.randint(self._rows, [reads], generator=random, device=random.device)
        return self.read(starts.tolist(), length)

    def read(self, starts: list[int], length: int = 1) -> Batch:
        """`length` rows from each start. After the last row comes the first."""
        blocks = np.empty((len(starts), length * self._row.itemsize), np.uint8)
        for block, start in zip(blocks, starts, strict=True):
            self._file.seek(start * self._row.itemsize)
            while len(block := block[self._file.readinto(block.data) :]):
                self._file.seek(0)
        rows = blocks.view(self._row).reshape(-1)
        columns = {name: self._hardware.tensor(rows[name].copy()) for name in self._row.names or ()}
        return Batch(self._rules, self._hardware, columns)


class _StoredArray:
    """One array of a .npz file. NumPy itself reads only the whole of it."""

    def __init__(self, file: IO[bytes]) -> None:
        np.lib.format.read_magic(file)
        self.shape, by_column, self.dtype = np.lib.format.read_array_header_1_0(file)
        if by_column or not self.shape or self.dtype.kind not in "biuf" or not self.dtype.isnative:
            raise ValueError(f"{file.name} is not stored as rows of numbers")
        self._file, self._left = file, self.shape[0]

    def read(self, rows: int) -> Array:
        shape = min(rows, self._left), *self.shape[1:]
        self._left -= shape[0]
        contents = bytearray(self._file.read(math.prod(shape) * self.dtype.itemsize))
        return np.frombuffer(contents, self.dtype).reshape(shape)


def _facts(archive: ZipFile) -> dict[str, Any]:
    facts = json.loads(archive.comment) if archive.comment.startswith(b"{") else {}
    if not isinstance(facts.get("variant"), str):
        raise ValueError(
            "its zip comment does not name its rules. Write it with `checkers dataset`"
        )
    for name, known in (("format", list(_REQUIRED)), ("encoding", [ENCODING_VERSION])):
        if facts.get(name) not in known:
            raise ValueError(
                f"its {name} is {facts.get(name)}, and this release reads up to {known[-1]}"
            )
    return facts


def _checked_length(
    rules: Rules, arrays: Mapping[str, _StoredArray], required: tuple[str, ...]
) -> int:
    if missing := [name for name in required if name not in arrays]:
        raise ValueError(f"it has no array {missing[0]!r}")
    if not (length := arrays["action"].shape[0]):
        raise ValueError("it has no rows")
    layouts = _layouts(rules)
    for name, array in arrays.items():
        kind, row = layouts.get(name.removeprefix("next_"), (array.dtype, array.shape[1:]))
        if (array.dtype, array.shape) != (kind, (length, *row)):
            raise ValueError(
                f"{name!r} is {array.dtype} of the shape {array.shape}, "
                f"and must be {np.dtype(kind)} of the shape {(length, *row)}"
            )
    return int(length)


def _layouts(rules: Rules) -> dict[str, tuple[Any, tuple[int, ...]]]:
    """The type and the shape of a row. A user's further arrays may have any."""
    return {
        "observation": (np.int8, rules.observation_shape),
        "to_play": (np.int8, ()),
        "action": (np.int64, ()),
        **dict.fromkeys(("policy", "q"), (np.float32, (rules.num_actions,))),
        **dict.fromkeys(("result", "value", "reward", "discount"), (np.float32, ())),
        **dict.fromkeys(("test", "forced", "terminated", "truncated"), (np.bool_, ())),
    }


def _batch_of(rules: Rules, arrays: Mapping[str, Array]) -> Batch:
    """Checked, since kernels take positions and actions on trust."""
    columns = {name: torch.from_numpy(array) for name, array in arrays.items()}
    for prefix in ("", "next_"):
        if f"{prefix}observation" in columns:
            seen = columns.pop(f"{prefix}observation"), columns.pop(f"{prefix}to_play")
            columns[f"{prefix}position"] = _packed(rules, *seen)
    positions = Batch(rules, choose_hardware(), columns).positions
    if (positions.slots_of(columns["action"]) < 0).any():
        raise ValueError("'action' holds an illegal action")
    for name in columns.keys() & {"result", "value"}:
        if (columns[name].abs() > 1.01).any():
            raise ValueError(f"{name!r} holds a number that is not from -1 to 1")
    if "policy" in columns:
        policy = positions.by_slot(columns.pop("policy"))
        if not ((policy >= 0).all() and ((policy.sum(dim=1) - 1).abs() < 0.01).all()):
            raise ValueError(
                "'policy' holds a row that is not a distribution over the legal actions"
            )
        columns["packed_policy"] = policy.half()
    if "q" in columns:
        q = positions.by_slot(torch.where(positions.action_mask(), columns.pop("q"), 0))
        if not (q.abs() <= 1.01).all():
            raise ValueError("'q' holds a legal action whose value is not from -1 to 1")
        columns["packed_q"] = q.half()
    if "reward" in columns:
        columns["unshaped_reward"] = columns["reward"].clone()
    return Batch(rules, choose_hardware(), columns)


def _packed(rules: Rules, observations: Tensor, to_play: Tensor) -> Tensor:
    if (to_play & ~1).any():
        raise ValueError("'to_play' holds a player other than 0 and 1")
    views = Positions.of_observations(rules, observations).views
    views["player"] = to_play.numpy()
    return choose_hardware().bytes(views)
