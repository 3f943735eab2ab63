"""Tables on disk: a header that says what they are, a checksum a slice, then the slices."""

import hashlib
import mmap
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from platformdirs import user_cache_path

from checkers_agents.runtime.paths import user_path
from checkers_agents.tablebases.blocks import (
    Decompressor,
    Frames,
    compress,
    lookup_of,
    train_dictionary,
)
from checkers_agents.tablebases.index import (
    BLOCK_ENTRIES,
    MAX_PIECES,
    Material,
    entry_count,
    layout_of,
    slices_of,
)
from checkers_agents.tablebases.probe import BLOCK_BYTES, SCORE, Lookup
from checkers_env.engine.records import Array
from checkers_env.options import split_options
from checkers_env.rules import Rules
from checkers_env.saving import move_over, naming_failures

FOLDER_VARIABLE = "CHECKERS_TABLEBASES"

_HEADER_BYTES = 512
_CHECKSUM = np.dtype("<u8")
_WRITTEN = 1 << 32  # set in every checksum, so that a blank one matches nothing
_PLACE = np.dtype([("start", "<u8"), ("size", "<u8"), ("checksum", _CHECKSUM)])
_SHORT = np.dtype("<u2")
_ENTRIES_PER_BYTE = 16  # a guess for the check of the free disk. A build ends with two copies.
_SWITCHES = (
    "size",
    "lines",
    "men_capture_backward",
    "kings",
    "must_take_most",
    "captured_leave",
    "crowning",
    "endings",
)
# A header names these only where they differ from American checkers, so most names are short.
_RARE_SWITCHES = (
    "men_capture_kings",
    "kings_turn_back",
    "must_take_with_king",
    "must_take_most_kings",
    "must_take_kings_early",
    "giveaway",
)


def tables_folder(folder: str | Path | None = None) -> Path:
    chosen = folder or os.environ.get(FOLDER_VARIABLE)
    if not chosen:
        return user_cache_path("checkers-env", appauthor=False) / "tablebases"
    return user_path(chosen).absolute()


@cache
def solved_rules(rules: Rules) -> Rules:
    """`rules` without all that tables do not depend on: the start, how the board is seen and
    numbered, and the draws that count moves.

    The Turkish draw with one piece each stays, since it counts nothing.
    """
    kept = {switch: getattr(rules, switch) for switch in _SWITCHES + _RARE_SWITCHES}
    if rules.endings != "turkish":
        kept["endings"] = "none"
    return Rules(rows=1, ply_limit=None, repetition_limit=None, **kept)


@dataclass(frozen=True)
class TableFile(ABC):
    """The place of one table, which may be absent, unfinished or damaged.

    A build holds all of its entries in one array, which it passes to the methods here.
    """

    version: ClassVar[int]

    rules: Rules  # as `solved_rules` gives them
    pieces: int
    folder: Path
    suffix: str = ".table"

    @property
    def path(self) -> Path:
        digest = hashlib.sha256(self.switches.encode()).hexdigest()[:12]
        return self.folder / f"v{self.version}-{digest}-{self.pieces}{self.suffix}"

    @property
    def slices(self) -> dict[Material, slice]:
        return slices_of(self.rules, self.pieces)

    @property
    def stages(self) -> list[list[Material]]:
        """The materials in order of solving. Within a stage, only mirrors depend on each other."""
        return [list(stage) for _, stage in groupby(self.slices, lambda material: material.stage)]

    def entries(self, materials: Iterable[Material]) -> int:
        return sum(self.slices[m].stop - self.slices[m].start for m in materials)

    def is_sound(self) -> bool:
        return len(self.intact()) == len(self.slices)

    @property
    def switches(self) -> str:
        rules, usual = self.rules, Rules()
        rare = [name for name in _RARE_SWITCHES if getattr(rules, name) != getattr(usual, name)]
        return ",".join(f"{name}={getattr(rules, name)}" for name in (*_SWITCHES, *rare)).lower()

    @property
    @abstractmethod
    def size(self) -> int:
        """The bytes that a build should find free on the disk."""

    @property
    @abstractmethod
    def memory(self) -> int:
        """The bytes of a build's entries."""

    @abstractmethod
    def intact(self) -> set[Material]:
        """The slices that pass their checksum."""

    @abstractmethod
    def blank(self) -> tuple[Array, Lookup]:
        """The entries with which a build begins, and a lookup that reads them."""

    @abstractmethod
    def prepare(self) -> None:
        """Make the file ready for slices. Those that it holds already stay."""

    @abstractmethod
    def sources(self) -> list["TableFile"]:
        """The finished files whose slices a build of this one can take over."""

    @abstractmethod
    def read_slices(
        self, materials: set[Material], entries: Array
    ) -> Iterator[tuple[Material, int]]:
        """Copy intact slices to `entries`, and yield each with the `longest` that was kept."""

    @abstractmethod
    def write_slice(self, material: Material, entries: Array, longest: int) -> None:
        """Store one slice. If this is cut short, its checksum gives it away."""

    def finish(self, entries: Array) -> None:
        """Make a table of a partial file that has all its slices."""
        move_over(self.path, replace(self, suffix=".table").path)

    @property
    def _header(self) -> bytes:
        header = f"checkers-env tablebase {self.version} pieces={self.pieces},{self.switches}\n"
        return header.encode().ljust(_HEADER_BYTES, b"\0")

    def _mapped(self) -> Array:
        with self.path.open("rb") as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)

    def _after_header(self, size: int) -> bytes | None:
        """None if the file is absent, too short, or another table's."""
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open("rb") as file:
            if file.read(_HEADER_BYTES) == self._header and len(data := file.read(size)) == size:
                return data
        return None


class DistanceFile(TableFile):
    """A score for each entry, uncompressed."""

    version = 1

    @property
    def size(self) -> int:
        return self._scores_start + self.memory

    @property
    def memory(self) -> int:
        return entry_count(self.rules, self.pieces) * SCORE.itemsize

    def scores(self) -> Array:
        """Mapped into memory."""
        return self._mapped()[self._scores_start :].view(SCORE)

    def intact(self) -> set[Material]:
        checksums = self._after_header(self._scores_start - _HEADER_BYTES)
        if checksums is None or self.path.stat().st_size != self.size:
            return set()
        scores, stored = self.scores(), np.frombuffer(checksums, _CHECKSUM)
        return {
            material
            for (material, entries), checksum in zip(self.slices.items(), stored, strict=True)
            if _checksum(scores[entries].data) == checksum
        }

    def blank(self) -> tuple[Array, Lookup]:
        scores = np.zeros(entry_count(self.rules, self.pieces), SCORE)
        layout = layout_of(self.rules, self.pieces, self.pieces)
        return scores, lookup_of(layout, scores, np.empty(0, np.uint8), np.empty(0, np.int32), 0)

    def prepare(self) -> None:
        self.path.touch()
        with naming_failures(self.path), self.path.open("r+b") as file:
            file.write(self._header)
            file.truncate(self.size)

    def sources(self) -> list[TableFile]:
        return [replace(self, pieces=n, suffix=".table") for n in range(2, MAX_PIECES + 1)]

    def read_slices(
        self, materials: set[Material], entries: Array
    ) -> Iterator[tuple[Material, int]]:
        for material in materials:
            entries[self.slices[material]] = self.scores()[self.slices[material]]
            yield material, 0

    def write_slice(self, material: Material, entries: Array, longest: int) -> None:
        scores = entries[self.slices[material]].data
        with naming_failures(self.path), self.path.open("r+b") as file:
            file.seek(self._scores_start + self.slices[material].start * SCORE.itemsize)
            file.write(scores)
            file.seek(_HEADER_BYTES + list(self.slices).index(material) * _CHECKSUM.itemsize)
            file.write(np.array(_checksum(scores), _CHECKSUM).tobytes())

    @property
    def _scores_start(self) -> int:
        return _HEADER_BYTES + len(self.slices) * _CHECKSUM.itemsize


class ResultFile(TableFile):
    """Two bits for each entry, compressed in blocks. Record 0 is their dictionary."""

    version = 2

    @property
    def size(self) -> int:
        return self._records_start + entry_count(self.rules, self.pieces) // _ENTRIES_PER_BYTE

    @property
    def memory(self) -> int:
        return self._block_count * BLOCK_BYTES

    def frames(self) -> tuple[Frames, dict[Material, int]]:
        """The intact slices' frames, and the most plies to a conversion in each such slice."""
        starts, sizes = np.zeros(self._block_count, np.uint32), np.zeros(self._block_count, _SHORT)
        longest = {}
        for material, start, data in self._records():
            blocks = self._blocks(material)
            numbers = np.frombuffer(data, _SHORT, 1 + blocks.stop - blocks.start)
            longest[material], sizes[blocks] = int(numbers[0]), numbers[1:]
            starts[blocks] = start + numbers.nbytes + np.cumsum(sizes[blocks]) - sizes[blocks]
        return Frames(self._mapped(), starts, sizes, self._dictionary()), longest

    def intact(self) -> set[Material]:
        return {material for material, _, _ in self._records()}

    def blank(self) -> tuple[Array, Lookup]:
        results = np.zeros(self.memory, np.uint8)
        layout, slots = layout_of(self.rules, self.pieces, 0), np.arange(self._block_count)
        return results, lookup_of(layout, np.empty(0, SCORE), results, slots.astype(np.int32), 0)

    def prepare(self, dictionary: bytes = b"") -> None:
        ends = [start + len(data) for _, start, data in self._records()]
        self.path.touch()
        with naming_failures(self.path), self.path.open("r+b") as file:
            file.write(self._header)
            if not ends:
                file.write(bytes(self._records_start - _HEADER_BYTES))
            file.truncate(max(ends, default=self._records_start))  # drops a torn slice
        if not ends:
            self._append(0, dictionary)

    def finish(self, entries: Array) -> None:
        """Compress all slices again, in order, with a dictionary that is trained on them."""
        draft, longest = replace(self, suffix=".draft"), self.frames()[1]
        draft.path.unlink(missing_ok=True)
        draft.prepare(train_dictionary(entries))
        for material in self.slices:
            draft.write_slice(material, entries, longest[material])
        move_over(draft.path, self.path)
        super().finish(entries)

    def sources(self) -> list[TableFile]:
        return [replace(self, suffix=".table")]  # other sizes leave out other captures

    def read_slices(
        self, materials: set[Material], entries: Array
    ) -> Iterator[tuple[Material, int]]:
        frames, longest = self.frames()
        for material in materials:
            blocks = np.r_[self._blocks(material)]
            Decompressor(frames).decompress(blocks, entries[blocks[0] * BLOCK_BYTES :])
            yield material, longest[material]

    def write_slice(self, material: Material, entries: Array, longest: int) -> None:
        results = entries.reshape(-1, BLOCK_BYTES)[self._blocks(material)].reshape(-1)
        frames = compress(results, self._dictionary())
        numbers = np.array([longest, *map(len, frames)], _SHORT)
        self._append(1 + list(self.slices).index(material), b"".join([numbers.tobytes(), *frames]))

    def _append(self, number: int, data: bytes) -> None:
        with naming_failures(self.path), self.path.open("r+b") as file:
            start = file.seek(0, os.SEEK_END)
            file.write(data)
            file.seek(_HEADER_BYTES + number * _PLACE.itemsize)
            file.write(np.array((start, len(data), _checksum(data)), _PLACE).tobytes())

    def _record(self, number: int) -> tuple[int, bytes] | None:
        """Its start and its bytes, if it is intact. They are read, so that none stay mapped."""
        if (places := self._after_header(self._records_start - _HEADER_BYTES)) is None:
            return None
        start, size, checksum = np.frombuffer(places, _PLACE).item(number)
        with self.path.open("rb") as file:
            end = file.seek(0, os.SEEK_END)
            file.seek(min(start, end))
            data = file.read(min(size, end))
        return (start, data) if _checksum(data) == checksum else None

    def _dictionary(self) -> bytes:
        return record[1] if (record := self._record(0)) else b""

    def _records(self) -> Iterator[tuple[Material, int, bytes]]:
        """The intact slices."""
        for number, material in enumerate(self.slices if self._record(0) else (), 1):
            if (record := self._record(number)) and self._fits(material, record[1]):
                yield material, *record

    def _fits(self, material: Material, data: bytes) -> bool:
        """Whether a record's frames fill it exactly. Kernels trust their sizes."""
        blocks = self._blocks(material)
        head = (1 + blocks.stop - blocks.start) * _SHORT.itemsize
        return len(data) > head and len(data) == head + np.frombuffer(data[:head], _SHORT)[1:].sum()

    def _blocks(self, material: Material) -> slice:
        entries = slices_of(self.rules, self.pieces, BLOCK_ENTRIES)[material]
        return slice(entries.start // BLOCK_ENTRIES, -(-entries.stop // BLOCK_ENTRIES))

    @property
    def _block_count(self) -> int:
        return int(self._blocks(next(reversed(self.slices))).stop)

    @property
    def _records_start(self) -> int:
        return _HEADER_BYTES + (1 + len(self.slices)) * _PLACE.itemsize


def stored_tables(folder: str | Path | None = None) -> list[TableFile]:
    """The finished tables in a folder that this release can read, going by their headers."""
    found: list[TableFile] = []
    for kind in (DistanceFile, ResultFile):
        for path in sorted(tables_folder(folder).glob(f"v{kind.version}-*.table")):
            with suppress(OSError, KeyError, TypeError, ValueError), path.open("rb") as stored:
                listed = stored.readline(_HEADER_BYTES).decode().rpartition(" ")[2]
                switches: dict[str, Any] = split_options(f"header:{listed}")[1]
                pieces, switches["endings"] = switches.pop("pieces"), switches["endings"] or "none"
                file = kind(solved_rules(Rules(rows=1, **switches)), pieces, path.parent)
                if file.path == path:
                    found.append(file)
    return found


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.{0 if size >= 1e7 else 2}f} MB"


def _checksum(data: bytes | memoryview) -> int:
    return zlib.crc32(data) | _WRITTEN
