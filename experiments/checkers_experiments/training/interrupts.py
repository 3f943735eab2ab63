"""Ctrl-C and a scheduler's signals, held back until the run has saved itself."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from checkers_experiments.signals import STOP_SIGNALS

_SIGNALS = (signal.SIGINT, *STOP_SIGNALS)


@contextmanager
def held_signals() -> Iterator[set[int]]:
    """The signals that have come so far. A second Ctrl-C interrupts at once."""
    received: set[int] = set()
    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield received
        return

    def hold(number: int, _frame: object) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.add(number)

    previous = [signal.signal(number, hold) for number in _SIGNALS]
    try:
        yield received
    finally:
        for number, handler in zip(_SIGNALS, previous, strict=True):
            signal.signal(number, handler)


def pass_on(received: set[int], finished: bool) -> None:
    """A scheduler's is meant for the whole process. So is a Ctrl-C that came too late."""
    if stops := [number for number in STOP_SIGNALS if number in received]:
        signal.raise_signal(stops[0])
    elif received and finished:
        signal.raise_signal(signal.SIGINT)
