"""Commands in processes that a test may signal.

They are forks of the test's own, since starting Python and torch anew would take most of the time.
"""

import multiprocessing
import os
import resource
import sys
import time
from contextlib import contextmanager

import pytest
import torch

from checkers_experiments.cli.main import main

PATIENCE = 300  # seconds

needs_fork = pytest.mark.skipif(
    torch.cuda.is_available(), reason="with a GPU, torch cannot learn in a forked process"
)


class Command:
    """`checkers ARGUMENTS`, after a call of `prepare` in its process."""

    def __init__(self, arguments, prepare=None):
        reading, writing = os.pipe()  # a file would fall under the tests' limits on size
        self.process = multiprocessing.get_context("fork").Process(
            target=_run, args=([str(argument) for argument in arguments], prepare, writing)
        )
        self.process.start()
        os.close(writing)
        self._output = os.fdopen(reading)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.join()
        self._output.close()

    def run_until(self, condition):
        """False if the command ended first."""
        wait_until(lambda: condition() or not self.process.is_alive())
        return self.process.is_alive()

    def send(self, number):
        if self.process.is_alive():  # until it is reaped, the id is still its own
            os.kill(self.process.pid, number)

    def ending(self):
        """The status, which is minus a fatal signal's number, and all that was printed."""
        wait_until(lambda: not self.process.is_alive())
        os.set_blocking(self._output.fileno(), False)  # an orphan must not hang the test
        return self.process.exitcode, (self._output.buffer.read() or b"").decode()


def run(arguments, prepare=None):
    with Command(arguments, prepare) as command:
        return command.ending()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.004)


def limit_files(size):
    """Writes past this size then fail as on a full disk, the first of them halfway."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@contextmanager
def before_sync(number, fault):
    """Call `fault` in place of the `number`-th wait for the disk. Gives a list of the waits."""
    waits = []

    def fsync(descriptor):
        waits.append(descriptor)
        if len(waits) == number:
            fault()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        yield waits


def _run(arguments, prepare, output):
    for descriptor in (1, 2):
        os.dup2(output, descriptor)
    sys.stdout = sys.stderr = os.fdopen(output, "w", buffering=1)
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
    if prepare:
        prepare()
    sys.exit(main(arguments))
