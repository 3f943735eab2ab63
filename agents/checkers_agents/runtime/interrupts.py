"""Work on several threads that Ctrl-C can stop."""

from collections.abc import Callable, Iterator
from threading import Event

from checkers_env.devices.cpu import Cpu


def spread_interruptibly(
    cpu: Cpu, work: Callable[[int, int], Iterator[None]], count: int, grain: int = 1
) -> None:
    """As `Cpu.spread`. After Ctrl-C or an error, each `work` stops at its next `yield`."""
    abandoned = Event()

    def run(start: int, stop: int) -> None:
        try:
            for _ in work(start, stop):
                if abandoned.is_set():
                    return
        except BaseException:
            abandoned.set()
            raise

    try:
        cpu.spread(run, count, grain, abandoned)
    finally:
        abandoned.set()
