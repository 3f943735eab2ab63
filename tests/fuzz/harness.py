"""Feeds seeded inputs to a reader, and keeps each outcome that is no result and no clear error."""

import dis
import math
import random
import signal
import time
import traceback
from contextlib import contextmanager

SLOW_SECONDS = 2  # of CPU time, for one input
HUNG_SECONDS = 120  # which leaves room for a first compile


class Campaign:
    """`make(rng)` gives an input, and `read(input)` returns False for one that it turned down."""

    def __init__(self, make, read, seed):
        self.make, self.read, self.seed = make, read, seed
        self.inputs = self.accepted = 0
        self.seconds = self.cpu_seconds = self.slowest = 0.0
        self.faults = {}  # the first of each kind and place

    def run(self, inputs=math.inf, seconds=math.inf):
        started, cpu_started = time.monotonic(), time.process_time()
        while self.inputs < inputs and time.process_time() - cpu_started < seconds:
            self._try(self.make(random.Random(f"{self.seed} {self.inputs}")))
            self.inputs += 1
        self.seconds = time.monotonic() - started
        self.cpu_seconds = time.process_time() - cpu_started
        return self

    def __str__(self):
        return (
            f"{self.inputs:,} inputs, {self.accepted:,} accepted, {len(self.faults)} faults, in "
            f"{self.seconds:.0f} s ({self.cpu_seconds:.0f} s of CPU; slowest {self.slowest:.2f} s)"
        )

    def _try(self, given):
        accepted, spent = self._timed(given)
        if spent > SLOW_SECONDS / 10:  # imports and compiles are not the input's doing
            accepted, spent = self._timed(given)
        self.accepted += accepted
        self.slowest = max(self.slowest, spent)
        if spent > SLOW_SECONDS:
            self._note("slow", given, f"it took {spent:.1f} s of CPU time")

    def _timed(self, given):
        started, accepted = time.process_time(), False
        try:
            with _interrupted_after(HUNG_SECONDS):
                accepted = self.read(given) is not False
        except Exception as error:
            if not is_clear(error):
                last = traceback.extract_tb(error.__traceback__)[-1]
                report = "".join(traceback.format_exception(error, limit=-4, chain=False))
                self._note((type(error), last.filename, last.lineno), given, report[-2000:])
        return accepted, time.process_time() - started

    def _note(self, kind, given, report):
        place = f"input {self.inputs} of seed {self.seed}"
        self.faults.setdefault(kind, f"{place}: {ascii(given)[:600]}\n{report}")


def is_clear(error):
    """Whether the project raised it on purpose, or the system names a file that it cannot use.

    A ValueError that merely escapes from `int` or from a library does not say what to mend.
    """
    if isinstance(error, OSError) and error.filename:
        return True
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    return (
        isinstance(error, ValueError | OSError)
        and frame.f_globals["__name__"].startswith("checkers_")
        and dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    )


@contextmanager
def _interrupted_after(cpu_seconds):
    def interrupt(_signal, _frame):
        raise AssertionError(f"still running after {cpu_seconds} s of CPU time")

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
