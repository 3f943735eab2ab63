"""Ctrl-C and a scheduler's SIGTERM, held back until the run has saved itself."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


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
    """SIGTERM is meant for the whole process. So is a Ctrl-C that came too late to stop the run."""
    if signal.SIGTERM in received:
        signal.raise_signal(signal.SIGTERM)
    elif received and finished:
        signal.raise_signal(signal.SIGINT)
