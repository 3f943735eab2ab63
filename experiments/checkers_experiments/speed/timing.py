"""Timing several pieces of work in turns, so that a drifting machine treats them alike."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter

ROUNDS = 5

Work = Callable[[], Mapping[str, int]]  # does a little, and says how many of each unit it did


def time_in_turns(
    works: Sequence[Work], seconds: float, wait: Callable[[], None]
) -> list[dict[str, list[float]]]:
    """For each work and unit, the rate in each round. `wait` returns once the device is idle."""
    for work in works:
        work()  # compiles, and fills caches
    wait()
    rates: list[dict[str, list[float]]] = [{} for _ in works]
    for _ in range(ROUNDS):
        for work, own in zip(works, rates, strict=True):
            for unit, rate in _one_round(work, seconds / ROUNDS, wait).items():
                own.setdefault(unit, []).append(rate)
    return rates


def _one_round(work: Work, seconds: float, wait: Callable[[], None]) -> dict[str, float]:
    done: Counter[str] = Counter()
    started, elapsed = perf_counter(), 0.0
    while elapsed < seconds:
        done.update(work())
        wait()
        elapsed = perf_counter() - started
    return {unit: count / elapsed for unit, count in done.items()}
