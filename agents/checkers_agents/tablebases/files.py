"""Tables on disk: a header that says what they are, a checksum a slice, then the scores."""

import hashlib
import mmap
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from checkers_agents.runtime.paths import user_path
from checkers_agents.tablebases.index import Material, entry_count, slices_of
from checkers_agents.tablebases.probe import SCORE
from checkers_env.engine.records import Array
from checkers_env.options import split_options
from checkers_env.rules import Rules
from checkers_env.saving import naming_failures

FORMAT_VERSION = 1
FOLDER_VARIABLE = "CHECKERS_TABLEBASES"

_HEADER_BYTES = 512
_CHECKSUM = np.dtype("<u8")
_WRITTEN = 1 << 32  # set in every checksum, so that a blank one matches nothing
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
class TableFile:
    """The place of one table, which may be absent, unfinished or damaged."""

    rules: Rules  # as `solved_rules` gives them
    pieces: int
    folder: Path
    suffix: str = ".table"

    @property
    def path(self) -> Path:
        digest = hashlib.sha256(self.switches.encode()).hexdigest()[:12]
        return self.folder / f"v{FORMAT_VERSION}-{digest}-{self.pieces}{self.suffix}"

    @property
    def slices(self) -> dict[Material, slice]:
        return slices_of(self.rules, self.pieces)

    @property
    def stages(self) -> list[list[Material]]:
        """The materials in order of solving. Within a stage, only mirrors depend on each other."""
        return [list(stage) for _, stage in groupby(self.slices, lambda material: material.stage)]

    def entries(self, materials: Iterable[Material]) -> int:
        return sum(self.slices[m].stop - self.slices[m].start for m in materials)

    @property
    def size(self) -> int:
        """In bytes."""
        return self._scores_start + entry_count(self.rules, self.pieces) * SCORE.itemsize

    def read(self) -> tuple[Array, set[Material]]:
        """The scores, mapped into memory, and the slices among them that pass their checksum."""
        try:
            with self.path.open("rb") as file:
                complete = os.fstat(file.fileno()).st_size == self.size
                if not complete or file.read(_HEADER_BYTES) != self._header:
                    return np.empty(0, SCORE), set()
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (FileNotFoundError, NotADirectoryError):
            return np.empty(0, SCORE), set()
        checksums = np.frombuffer(mapped, _CHECKSUM, len(self.slices), _HEADER_BYTES)
        scores = np.frombuffer(mapped, SCORE, offset=self._scores_start)
        return scores, {
            material
            for (material, entries), checksum in zip(self.slices.items(), checksums, strict=True)
            if _checksum(scores[entries]) == checksum
        }

    def prepare(self) -> None:
        """Give the file its header and its size. Slices that it holds already stay."""
        self.path.touch()
        with naming_failures(self.path), self.path.open("r+b") as file:
            file.write(self._header)
            file.truncate(self.size)

    def write_slice(self, material: Material, scores: Array) -> None:
        """Store one slice of `scores`. If this is cut short, its checksum gives it away."""
        entries = self.slices[material]
        with naming_failures(self.path), self.path.open("r+b") as file:
            file.seek(self._scores_start + entries.start * SCORE.itemsize)
            file.write(scores[entries].data)
            file.seek(_HEADER_BYTES + list(self.slices).index(material) * _CHECKSUM.itemsize)
            file.write(np.array(_checksum(scores[entries]), _CHECKSUM).tobytes())

    @property
    def switches(self) -> str:
        rules, usual = self.rules, Rules()
        rare = [name for name in _RARE_SWITCHES if getattr(rules, name) != getattr(usual, name)]
        return ",".join(f"{name}={getattr(rules, name)}" for name in (*_SWITCHES, *rare)).lower()

    @property
    def _header(self) -> bytes:
        header = f"checkers-env tablebase {FORMAT_VERSION} pieces={self.pieces},{self.switches}\n"
        return header.encode().ljust(_HEADER_BYTES, b"\0")

    @property
    def _scores_start(self) -> int:
        return _HEADER_BYTES + len(self.slices) * _CHECKSUM.itemsize


def stored_tables(folder: str | Path | None = None) -> list[TableFile]:
    """The finished tables in a folder that this release can read, going by their headers."""
    found = []
    for path in sorted(tables_folder(folder).glob(f"v{FORMAT_VERSION}-*.table")):
        with suppress(OSError, KeyError, TypeError, ValueError), path.open("rb") as stored:
            listed = stored.readline(_HEADER_BYTES).decode().rpartition(" ")[2]
            switches: dict[str, Any] = split_options(f"header:{listed}")[1]
            pieces, switches["endings"] = switches.pop("pieces"), switches["endings"] or "none"
            file = TableFile(solved_rules(Rules(rows=1, **switches)), pieces, path.parent)
            if file.path == path:
                found.append(file)
    return found


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.{0 if size >= 1e7 else 2}f} MB"


def _checksum(scores: Array) -> int:
    return zlib.crc32(scores.data) | _WRITTEN
