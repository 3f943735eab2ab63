"""Generating a table by retrograde analysis, one material and its mirror at a time.

Each position keeps the best score among its moves of known value, and a count of its other moves.
Captures and crownings are known from the start. Then, for 0 plies, 1 ply and so on, the positions
that are won or lost in that many pass their score back along the moves that lead to them. So moves
are generated at most twice a position. What is never decided is a draw.
"""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np

from checkers_agents.runtime.interrupts import spread_interruptibly
from checkers_agents.runtime.memory import require_memory
from checkers_agents.runtime.progress import progress_bar
from checkers_agents.tablebases.files import FOLDER_VARIABLE, TableFile, megabytes
from checkers_agents.tablebases.index import (
    MAX_PIECES,
    Layout,
    Material,
    entry_count,
    index_in_slice,
    position_at,
    slices_of,
)
from checkers_agents.tablebases.probe import (
    SCORE,
    WIN,
    Lookup,
    best_turn,
    lookup_of,
    one_ply_earlier,
    plies_of,
    stored_score,
)
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import bit, count
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.draws import plies_left, stopped_clocks
from checkers_env.engine.hops import NO_HOP, any_hops, count_hops, landing_of, next_hop, origin_of
from checkers_env.engine.moves import after_hop, can_capture, steps
from checkers_env.engine.position import Position, hand_over
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_of
from checkers_env.rules import Rules

_WORKING_BYTES = 3  # for each entry being solved, besides its score

_BLOCK = 128  # entries that are searched for a score at once, with vector instructions


def load_or_build(file: TableFile, label: str, cpu: Cpu, progress: bool) -> Array:
    """The scores in `file`, which is built or repaired first if need be."""
    scores, intact = file.read()
    if len(intact) == len(file.slices):
        return scores
    with _build_lock(file, label, progress):
        scores, intact = file.read()  # another process may have built it meanwhile
        if len(intact) < len(file.slices):
            del scores  # Windows does not replace a file that is mapped
            _require_room(file, label)
            if progress:
                doing = "rebuilding the damaged" if file.path.exists() else "building"
                _say(f"{doing} {label} ({megabytes(file.size)}) in {file.folder}")
            _build(file, label, cpu, progress)
            scores, intact = file.read()
    if len(intact) < len(file.slices):
        raise OSError(f"{file.path} does not hold what was just written to it")
    return scores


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
    require_memory(file.size + _WORKING_BYTES * largest_stage, f"building {label}")


def _build(file: TableFile, label: str, cpu: Cpu, progress: bool) -> None:
    scores = np.zeros(entry_count(file.rules, file.pieces), SCORE)
    partial = replace(file, suffix=".partial")
    partial.prepare()
    done = _reuse_slices(partial, scores)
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
    writing = Lock()

    def work(first: int, last: int) -> Iterator[None]:
        for material in pairs[first:last]:
            yield from solve(file.rules, file.pieces, scores, material, cpu)
            with writing:
                for side in {material, material.mirror}:
                    file.write_slice(side, scores)
                    report(side)

    spread_interruptibly(cpu, work, len(pairs))


def _reuse_slices(partial: TableFile, scores: Array) -> set[Material]:
    """Copy the intact slices of an interrupted build, a damaged table and all other sizes."""
    done: set[Material] = set()
    finished = [replace(partial, pieces=n, suffix=".table") for n in range(2, MAX_PIECES + 1)]
    for source in (partial, *finished):
        if len(done) == len(partial.slices):
            break
        stored, intact = source.read()
        for material in (intact & partial.slices.keys()) - done:
            scores[partial.slices[material]] = stored[partial.slices[material]]
            if source is not partial:
                partial.write_slice(material, scores)
            done.add(material)
    return done


def _say(text: str) -> None:
    print(f"checkers-env: {text}", file=sys.stderr)


class Unsolved(NamedTuple):
    """One slice during the analysis."""

    material: Material
    scores: Array  # the best among the moves of known value
    pending: Array  # the number of other moves


def solve(rules: Rules, pieces: int, scores: Array, material: Material, cpu: Cpu) -> Iterator[None]:
    """Fill in the `scores` of `material` and its mirror. It yields where it may be abandoned."""
    rule_masks, lookup = rule_masks_of(rules), lookup_of(rules, pieces, scores)
    parts: dict[Material, Unsolved] = {}
    longest = 0  # of the wins and losses that are known from the start
    for side in {material, material.mirror}:
        yield
        entries = scores[slices_of(rules, pieces)[side]]
        parts[side] = Unsolved(side, entries, np.empty(len(entries), np.uint8))
        longest = max(longest, _initialize_slice(rule_masks, lookup, parts[side], cpu))
    for plies in range(WIN):
        yield
        score = WIN - plies if plies % 2 != rules.giveaway else plies - WIN
        decided = sum(
            _propagate(rule_masks, lookup.layout, part, parts[side.mirror], score)
            for side, part in parts.items()
        )
        if not decided and plies >= longest:
            break
    for part in parts.values():
        part.scores[(part.pending > 0) & (part.scores < 0)] = 0


def _initialize_slice(rule_masks: RuleMasks, lookup: Lookup, part: Unsolved, cpu: Cpu) -> int:
    longest: list[int] = []
    cpu.spread(
        lambda start, stop: longest.append(
            _initialize_entries(rule_masks, lookup, part, start, stop)
        ),
        len(part.scores),
        grain=8192,
    )
    return max(longest)


@kernel
def _initialize_entries(
    rules: RuleMasks, lookup: Lookup, part: Unsolved, start: int, stop: int
) -> int:
    """Score the moves that leave the slice. Returns the most plies in any of those scores."""
    longest = 0
    for index in range(start, stop):
        position = position_at(rules, lookup.layout, part.material, index)
        score, pending = _known_moves(rules, lookup, position)
        part.scores[index], part.pending[index] = score, pending
        if score:
            longest = max(longest, plies_of(score))
    return longest


@inlined
def _known_moves(rules: RuleMasks, lookup: Lookup, position: Position) -> tuple[int, int]:
    """The best score among captures and crownings, and the number of other moves."""
    if position.own & position.foe:
        return 0, 0
    if can_capture(rules, position):
        return best_turn(rules, lookup, position), 0
    hops = steps(rules, position)
    if not any_hops(hops):
        return WIN * rules.no_move_result, 0
    if plies_left(rules, position, stopped_clocks()) <= 0:
        return 0, 0  # drawn by its material alone
    best, pending, last_row = -WIN, count_hops(hops), rules.crown_row
    arrivals = (hops[0] & last_row, hops[1] & last_row, hops[2] & last_row, hops[3] & last_row)
    hop = next_hop(arrivals, NO_HOP)
    while hop != NO_HOP:
        after = after_hop(rules, position, hop)
        if count(after.kings) > count(position.kings):
            reply = stored_score(rules, lookup, hand_over(rules, after))
            best, pending = max(best, one_ply_earlier(reply)), pending - 1
        hop = next_hop(arrivals, hop)
    return best, pending


@kernel
def _propagate(
    rules: RuleMasks, layout: Layout, part: Unsolved, mirror: Unsolved, score: int
) -> int:
    """Pass `score` back to `mirror` from each position now certain to have it, and count them."""
    decided = 0
    for start in range(0, len(part.scores), _BLOCK):
        block = part.scores[start : start + _BLOCK]
        if not _contains(block, score):
            continue
        for index in range(start, start + len(block)):
            # One winning move is enough, while a loss takes them all.
            if part.scores[index] == score and (score > 0 or part.pending[index] == 0):
                position = position_at(rules, layout, part.material, index)
                _update_predecessors(rules, layout, position, mirror, one_ply_earlier(score))
                decided += 1
    return decided


@inlined
def _contains(block: Array, score: int) -> bool:
    found, wanted = False, np.int16(score)
    for index in range(len(block)):
        found |= block[index] == wanted
    return found


@inlined
def _update_predecessors(
    rules: RuleMasks, layout: Layout, position: Position, mirror: Unsolved, score: int
) -> None:
    # The other side plays down the board, so its steps up the board are its moves taken back.
    swapped = Position(position.foe, position.own, position.kings, 0, 0)
    hops = steps(rules, swapped)
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        moved = bit(origin_of(rules, swapped, hop)) | bit(landing_of(hop))
        kings = position.kings ^ moved if position.kings & moved else position.kings
        before = hand_over(rules, Position(position.own, position.foe ^ moved, kings, 0, 0))
        index = index_in_slice(rules, layout, before)
        if mirror.pending[index]:  # otherwise a capture was due there, and the step illegal
            mirror.pending[index] -= 1
            mirror.scores[index] = max(mirror.scores[index], score)
        hop = next_hop(hops, hop)
