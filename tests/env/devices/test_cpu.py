import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch

from checkers_env import BatchEnv
from checkers_env.devices.cpu import Cpu

LARGE = (1024, 1024)


@pytest.mark.parametrize(
    "keep",
    [lambda array: array, lambda array: array.view(np.int8)[5, 2:], memoryview, torch.from_numpy],
)
def test_a_large_block_is_used_again_only_once_nothing_shows_it(keep):
    cpu = Cpu()
    array = cpu.empty(LARGE, np.int64)
    array[:] = 12345
    address, kept = array.ctypes.data, keep(array)
    del array
    other = cpu.empty(LARGE, np.int64)
    assert other.ctypes.data != address
    del kept
    again = cpu.empty(LARGE, np.int64)
    assert (again.ctypes.data, again[0, 0]) == (address, 12345)


def test_blocks_of_ever_new_sizes_are_not_hoarded():
    cpu = Cpu()
    tracemalloc.start()
    for size in range(100_000, 101_000):
        cpu.empty(size, np.int8)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20 * 101_000


@pytest.mark.parametrize(("count", "grain"), [(0, 1), (1, 1), (7, 1), (1000, 64)])
def test_shares_cover_the_range_once(count, grain):
    covered = []
    Cpu(3).spread(lambda start, stop: covered.extend(range(start, stop)), count, grain)
    assert sorted(covered) == list(range(count))


def test_a_failure_in_any_share_reaches_the_caller():
    def work(start, _stop):
        if start == 5:
            raise KeyError(start)

    with pytest.raises(KeyError):
        Cpu(3).spread(work, 8)


@pytest.mark.parametrize("bad", [{"threads": 0}, {"threads": 1.5}, {"seed": -1}, {"seed": "a"}])
def test_a_batch_names_its_bad_argument(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be a whole number"):
        BatchEnv(8, **bad)


def test_ctrl_c_while_a_thread_starts_lets_python_exit():
    script = """
import threading
from checkers_env.devices.cpu import Cpu

def start(thread, start=threading.Thread.start):
    start(thread)
    raise KeyboardInterrupt

threading.Thread.start, failed = start, threading.Event()
try:
    Cpu(2).spread(lambda *_: failed.wait(), 2, 1, failed)
except KeyboardInterrupt as error:
    kept = error
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0
