"""Getting a sound table file: one builder at a time, who keeps whatever was done before."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Event, Lock

import numpy as np

from checkers_agents.memory import require_memory
from checkers_agents.progress import progress_bar
from checkers_agents.tablebases.files import FOLDER_VARIABLE, TableFile
from checkers_agents.tablebases.layout import MAX_PIECES, Material, entry_count
from checkers_agents.tablebases.probing import SCORE
from checkers_agents.tablebases.solving import WORKING_BYTES, solve
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.records import Array


def load_or_build(file: TableFile, label: str, cpu: Cpu, progress: bool) -> Array:
    """The scores in `file`, which is built or mended first if need be."""
    scores, sound = file.read()
    if len(sound) == len(file.slices):
        return scores
    with _sole_builder(file, label, progress):
        scores, sound = file.read()  # another process may have built it meanwhile
        if len(sound) < len(file.slices):
            del scores  # Windows does not replace a file that is mapped
            _require_room(file, label)
            if progress:
                doing = "rebuilding the damaged" if file.path.exists() else "building"
                _say(f"{doing} {label} ({megabytes(file.size)}) in {file.folder}")
            _build(file, label, cpu, progress)
            scores, sound = file.read()
    if len(sound) < len(file.slices):
        raise OSError(f"{file.path} does not hold what was just written to it")
    return scores


@contextmanager
def _sole_builder(file: TableFile, label: str, progress: bool) -> Iterator[None]:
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


def _require_room(file: TableFile, label: str) -> None:
    partial = replace(file, suffix=".partial").path
    taken = getattr(partial.stat(), "st_blocks", 0) * 512 if partial.exists() else 0
    free = shutil.disk_usage(file.folder).free
    if file.size - taken > free:
        raise OSError(
            f"{label} need {megabytes(file.size)} in {file.folder}, where {megabytes(free)} "
            f"are free; make room, or set {FOLDER_VARIABLE} to another folder"
        )
    largest_stage = max(map(file.entries, file.stages))
    require_memory(file.size + WORKING_BYTES * largest_stage, f"building {label}")


def _build(file: TableFile, label: str, cpu: Cpu, progress: bool) -> None:
    scores = np.zeros(entry_count(file.rules, file.pieces), SCORE)
    partial = replace(file, suffix=".partial")
    partial.prepare()
    done = _salvage(partial, scores)
    with progress_bar(label, progress) as show:

        def report(material: Material) -> None:
            done.add(material)
            show(file.entries(done), len(scores))

        for stage in file.stages:
            pairs = [m for m in stage if m <= m.mirror and not {m, m.mirror} <= done]
            _solve_stage(partial, scores, pairs, cpu, report)
    partial.path.replace(file.path)


def _solve_stage(
    file: TableFile,
    scores: Array,
    pairs: list[Material],
    cpu: Cpu,
    report: Callable[[Material], None],
) -> None:
    """Solve and store each material with its mirror, several at a time."""
    pairs = sorted(pairs, key=lambda m: -file.entries({m, m.mirror}))  # so threads end together
    stop, writing = Event(), Lock()

    def work(first: int, last: int) -> None:
        with _set_on_failure(stop):
            for material in pairs[first:last]:
                if not solve(file.rules, file.pieces, scores, material, cpu, stop):
                    return
                with writing:
                    for side in {material, material.mirror}:
                        file.write_slice(side, scores)
                        report(side)

    with _set_on_failure(stop):
        cpu.spread(work, len(pairs))


@contextmanager
def _set_on_failure(stop: Event) -> Iterator[None]:
    """Tells the other threads of an error or a Ctrl-C, which only one of them hears."""
    try:
        yield
    except BaseException:
        stop.set()
        raise


def _salvage(partial: TableFile, scores: Array) -> set[Material]:
    """Take over the sound slices of an interrupted build, a damaged table and all other sizes."""
    done: set[Material] = set()
    finished = [replace(partial, pieces=n, suffix=".table") for n in range(2, MAX_PIECES + 1)]
    for source in (partial, *finished):
        if len(done) == len(partial.slices):
            break
        stored, sound = source.read()
        for material in (sound & partial.slices.keys()) - done:
            scores[partial.slices[material]] = stored[partial.slices[material]]
            if source is not partial:
                partial.write_slice(material, scores)
            done.add(material)
    return done


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.{0 if size >= 1e7 else 2}f} MB"


def _say(text: str) -> None:
    print(f"checkers-env: {text}", file=sys.stderr)
