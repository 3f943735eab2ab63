import os
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from checkers_env.devices.cpu import available_cores
from checkers_experiments.cluster import Failure, open_pool


def test_a_job_that_raises_prints_or_dies_costs_only_itself(capfd):
    jobs = [
        partial(int, "seven"),
        partial(print, "chatter"),
        partial(os._exit, 3),
        partial(divmod, 1, 0),
        input,
        partial(pow, 2, 10),
    ]
    with open_pool(1) as pool:
        refused, printed, died, broke, asked, fine = dict(sorted(pool.run(jobs))).values()
    assert refused.message == "invalid literal for int() with base 10: 'seven'"
    assert died == Failure("the job's process ended with status 3")
    assert broke.message.startswith("ZeroDivisionError") and "Traceback" in broke.details
    assert asked.message.startswith("EOFError")
    assert (printed, fine) == (None, 1024)
    assert capfd.readouterr() == ("", "chatter\n")


def test_jobs_start_from_the_callers_folder(tmp_path, monkeypatch):
    with open_pool(1) as pool:
        assert list(pool.run([Path.cwd])) == [(0, Path.cwd())]
        monkeypatch.chdir(tmp_path)
        assert list(pool.run([Path.cwd])) == [(0, tmp_path)]


def test_closing_stops_jobs_that_would_never_end():
    before = set(psutil.Process().children())
    with open_pool(2) as pool:
        assert next(pool.run([int, *[partial(time.sleep, 10**6)] * 5])) == (0, 0)
    assert set(psutil.Process().children()) <= before


@pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or available_cores() < 2, reason="needs cores to share"
)
def test_workers_keep_to_cores_of_their_own():
    with open_pool(2) as pool:
        (_, one), (_, other) = pool.run([partial(os.sched_getaffinity, 0)] * 2)
    assert len(one) == len(other) == available_cores() // 2 and not one & other


def test_the_number_of_workers_is_bounded():
    for workers in (-1, 10**6):
        with pytest.raises(ValueError, match="workers must be from 0 to 1024"):
            open_pool(workers)
