"""Building a table: one material and its mirror at a time, each stored as soon as it is solved."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock

import numpy as np

from checkers_agents.runtime.interrupts import spread_interruptibly
from checkers_agents.runtime.memory import require_memory
from checkers_agents.runtime.progress import progress_bar
from checkers_agents.tablebases.files import FOLDER_VARIABLE, TableFile, megabytes
from checkers_agents.tablebases.index import Material, groups_of
from checkers_agents.tablebases.probe import SCORE, Lookup
from checkers_agents.tablebases.solver import WORKING_BYTES, new_workspace, solve_groups
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_of

_ENTRIES_PER_CALL = 500_000  # between checks for Ctrl-C
_ENTRIES_PER_NOTE = 200_000_000  # between lines of progress, which a log shows in place of a bar


def build_if_needed(file: TableFile, label: str, cpu: Cpu, progress: bool) -> None:
    """Build `file`, or repair it, unless it is sound."""
    if file.is_sound():
        return
    with _build_lock(file, label, progress):
        if file.is_sound():  # another process built it meanwhile
            return
        _require_room(file, label, cpu)
        if progress:
            doing = "rebuilding the damaged" if file.path.exists() else "building"
            _say(f"{doing} {label} (about {megabytes(file.size)} of disk) in {file.folder}")
        _build(file, label, cpu, progress)
        if not file.is_sound():
            raise OSError(
                f"{file.path} failed its checksum just after it was written; check the disk"
            )


@contextmanager
def _build_lock(file: TableFile, label: str, progress: bool) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to import

    lock = FileLock(replace(file, suffix=".lock").path)
    try:
        file.folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        if progress:
            _say(f"waiting for another process to build {label}")
        lock.acquire()
    except OSError as error:
        raise OSError(
            f"cannot keep tables in {file.folder} ({error.strerror}); "
            f"set {FOLDER_VARIABLE} to another folder"
        ) from error
    try:
        yield
    finally:
        lock.release()


def _require_room(file: TableFile, label: str, cpu: Cpu) -> None:
    partial = replace(file, suffix=".partial").path
    taken = getattr(partial.stat(), "st_blocks", 0) * 512 if partial.exists() else 0
    free = shutil.disk_usage(file.folder).free
    if file.size - taken > free:
        raise OSError(
            f"{label} need {megabytes(file.size)} in {file.folder}, where {megabytes(free)} "
            f"are free; make room, or set {FOLDER_VARIABLE} to another folder"
        )
    groups = ([groups_of(file.rules, m)[1] for m in _pairs(stage)] for stage in file.stages)
    at_once = max(sum(sorted(sizes)[-cpu.threads :]) for sizes in groups)
    require_memory(file.memory + WORKING_BYTES * at_once, f"building {label}")


def _pairs(stage: list[Material]) -> list[Material]:
    """One material of each pair of mirrors."""
    return [material for material in stage if material <= material.mirror]


def _build(file: TableFile, label: str, cpu: Cpu, progress: bool) -> None:
    entries, lookup = file.blank()
    partial, lock = replace(file, suffix=".partial"), Lock()
    partial.prepare()
    stored = _reuse_slices(partial, entries)
    done, total = file.entries(stored), file.entries(file.slices)
    with progress_bar(label, progress) as show:

        def advance(solved: int) -> None:
            nonlocal done
            with lock:
                before, done = done, min(done + solved, total)
                show(done, total)
                if progress and done // _ENTRIES_PER_NOTE > before // _ENTRIES_PER_NOTE:
                    _say(f"{label}: {done / total:.0%} solved")

        for stage in file.stages:
            pairs = [m for m in _pairs(stage) if not {m, m.mirror} <= stored]
            _solve_stage(partial, entries, lookup, pairs, stored, cpu, advance)
        partial.finish(entries)


def _solve_stage(
    file: TableFile,
    entries: Array,
    lookup: Lookup,
    pairs: list[Material],
    stored: set[Material],
    cpu: Cpu,
    advance: Callable[[int], None],
) -> None:
    """Solve and store each material with its mirror, several at a time."""
    waiting = iter(sorted(pairs, key=lambda m: -file.entries({m, m.mirror})))
    writing = Lock()

    def work(_start: int, _stop: int) -> Iterator[None]:
        for material in waiting:  # shared, and the largest first, so that threads end together
            longest = 0
            for solved, plies in solve(file, entries, lookup, material):
                longest = max(longest, plies)
                advance(solved)
                yield
            with writing:
                for side in sorted({material, material.mirror} - stored):
                    file.write_slice(side, entries, longest)

    spread_interruptibly(cpu, work, len(pairs))


def solve(
    file: TableFile, entries: Array, lookup: Lookup, material: Material
) -> Iterator[tuple[int, int]]:
    """Fill in `material` and its mirror. Each step yields its entries, and their most plies."""
    rules, work = rule_masks_of(file.rules), new_workspace(file.rules, file.pieces, material)
    scores = entries if entries.dtype == SCORE else np.empty(0, SCORE)
    groups, size = groups_of(file.rules, material)
    step, sides = _ENTRIES_PER_CALL // size + 1, len({material, material.mirror})
    for start in range(0, groups, step):
        stop = min(start + step, groups)
        yield (stop - start) * size * sides, solve_groups(rules, lookup, work, start, stop, scores)


def _reuse_slices(partial: TableFile, entries: Array) -> set[Material]:
    """Copy the intact slices of an interrupted build, of a damaged table and of other sizes."""
    done: set[Material] = set()
    for source in (partial, *partial.sources()):
        missing = partial.slices.keys() - done
        if missing and (found := source.intact() & missing):
            for material, longest in source.read_slices(found, entries):
                if source is not partial:
                    partial.write_slice(material, entries, longest)
            done |= found
    return done


def _say(text: str) -> None:
    print(f"checkers-env: {text}", file=sys.stderr)
