"""Results in small Zstandard frames, and a cache of those that probes have needed lately."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import zstandard

from checkers_agents.tablebases.index import Layout, layout_of
from checkers_agents.tablebases.probe import ABSENT, BLANK, BLOCK_BYTES, DRAWN, SCORE, Lookup
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import kernel
from checkers_env.engine.records import Array
from checkers_env.rules import Rules

_LEVEL = 12
_SAMPLES, _DICTIONARY_BYTES_PER_SAMPLE = 4096, 8
_FORMAT = zstandard.FORMAT_ZSTD1_MAGICLESS  # the magic number would be 5% of a frame

# 64 MiB, which must be enough for any one kernel call. Solving a group needs the most: the results
# with fewer pieces, and the few groups that a man's move leads to.
_CACHED_BLOCKS = 2**17


class Frames(NamedTuple):
    """Where each block's frame lies in a file."""

    file: Array  # its bytes, mapped into memory
    starts: Array
    sizes: Array
    dictionary: bytes


def train_dictionary(results: Array) -> bytes:
    """Frames that share a dictionary's code tables decompress much faster than with their own."""
    blocks = results.reshape(-1, BLOCK_BYTES)
    samples: list[Any] = [block.tobytes() for block in blocks[:: len(blocks) // _SAMPLES + 1]]
    size = _DICTIONARY_BYTES_PER_SAMPLE * len(samples)
    try:
        return zstandard.train_dictionary(size, samples, k=200, d=8, level=_LEVEL).as_bytes()
    except zstandard.ZstdError:  # too few blocks to learn from
        return b""


def compress(results: Array, dictionary: bytes) -> list[bytes]:
    """A frame for each block. Blank entries are first filled in, with whatever extends a run."""
    _fill_blanks(results)
    options = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL,
        source_size=BLOCK_BYTES,
        dict_size=len(dictionary),
        format=_FORMAT,
        write_dict_id=False,
    )
    shared = zstandard.ZstdCompressionDict(dictionary)
    compressor = zstandard.ZstdCompressor(dict_data=shared, compression_params=options)
    return [compressor.compress(block.data) for block in results.reshape(-1, BLOCK_BYTES)]


class Decompressor:
    """For one thread."""

    def __init__(self, frames: Frames) -> None:
        shared = zstandard.ZstdCompressionDict(frames.dictionary)
        self._frames, self._zstandard = frames, zstandard.ZstdDecompressor(shared, format=_FORMAT)

    def decompress(self, blocks: Array, results: Array) -> None:
        """Write these blocks to the start of `results`, in one call of the library."""
        file, starts, sizes = self._frames.file, self._frames.starts, self._frames.sizes[blocks]
        joined = np.empty(int(sizes.sum()), np.uint8)
        _join(file, starts[blocks], sizes, joined)
        with self._zstandard.stream_reader(joined.data, read_across_frames=True) as stream:
            stream.readinto(results[: len(blocks) * BLOCK_BYTES].data)


class Reader(threading.local):
    """Open tables. Each thread has its own `lookup`, with its own cache."""

    def __init__(self, layout: Layout, scores: Array, frames: Frames | None = None) -> None:
        blocks = len(frames.starts) if frames else 0
        room = min(blocks, _CACHED_BLOCKS)
        results, slots = np.empty(room * BLOCK_BYTES, np.uint8), np.full(blocks, ABSENT, np.int32)
        self.lookup = lookup_of(layout, scores, results, slots, room)
        self._decompressor, self._used = frames and Decompressor(frames), 0

    def fetch(self) -> bool:
        """Bring in the blocks that kernels have missed. False if there were none."""
        _, _, results, slots, wanted = self.lookup
        if not (self._decompressor and (missed := int(wanted[0]))):
            return False
        if self._used + missed >= len(wanted):
            slots.fill(ABSENT)
            self._used = 0
        blocks, first = wanted[1 : missed + 1], self._used
        self._used += missed
        self._decompressor.decompress(blocks, results[first * BLOCK_BYTES :])
        slots[blocks], wanted[0] = np.arange(first, self._used), 0
        return True

    def run(self, work: Callable[[Lookup], object]) -> None:
        """Call `work` until it misses no block."""
        work(self.lookup)
        while self.fetch():
            work(self.lookup)

    def run_in_parts(
        self, work: Callable[[slice, Lookup], object], count: int, part: int, cpu: Cpu
    ) -> None:
        """`run` for `count` games on many threads. The blocks of one part must fit the cache."""

        def share(start: int, stop: int) -> None:
            for first in range(start, stop, part):
                self.run(partial(work, slice(first, min(first + part, stop))))

        cpu.spread(share, count, part)


def lookup_of(layout: Layout, scores: Array, results: Array, slots: Array, room: int) -> Lookup:
    view = scores.view()
    view.flags.writeable = False
    return Lookup(layout, view, results, slots, np.zeros(room + 1, np.int32))


NO_TABLES = Reader(layout_of(Rules(), 0, 0), np.empty(0, SCORE))  # covers nothing


@kernel
def _fill_blanks(results: Array) -> None:
    last = DRAWN
    for index in range(len(results)):
        four, filled = widened(results[index]), 0
        for shift in range(0, 8, 2):
            code = four >> shift & 3
            last = last if code == BLANK else code
            filled |= last << shift
        results[index] = filled


@kernel
def _join(file: Array, starts: Array, sizes: Array, joined: Array) -> None:
    end = 0
    for index in range(len(starts)):
        frame, target = file[starts[index] :], joined[end:]
        for offset in range(widened(sizes[index])):
            target[offset] = frame[offset]
        end += sizes[index]
