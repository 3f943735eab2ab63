"""However a worker ends, its engines end too. If it is stopped, it saves first."""

import os
import signal
from contextlib import suppress
from functools import partial
from threading import Thread

import psutil
import pytest

from checkers_experiments.cluster import Failure, open_pool, worker
from tests.experiments.benchmark.support import has_ended, wait_until

WITH_AN_ENGINE = """
import os, signal, subprocess, sys, time
engine = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
(folder / "engine").write_text(str(engine.pid))
"""
SAVES_WHEN_STOPPED = """
def save(*_):
    time.sleep(0.2)
    (folder / "saved").write_text(f"engine alive: {engine.poll() is None}")
    os._exit(0)

signal.signal(signal.SIGTERM, save)
(folder / "ready").touch()
for _ in range(1200):
    time.sleep(0.05)
"""


def job(source, folder):
    return partial(exec, WITH_AN_ENGINE + source, {"folder": folder})


def assert_the_engine_ends(folder):
    with suppress(psutil.NoSuchProcess):
        wait_until(partial(has_ended, psutil.Process(int((folder / "engine").read_text()))), 10)


@pytest.mark.parametrize("can_signal", [False] if os.name == "nt" else [False, True])
def test_ctrl_c_lets_a_worker_save_and_then_ends_its_engine(can_signal, tmp_path, monkeypatch):
    def ctrl_c():
        """As on Windows, a signal in another thread does not wake the main one."""
        wait_until((tmp_path / "ready").exists)
        signal.raise_signal(signal.SIGINT)

    if os.name != "nt":
        monkeypatch.setattr(worker, "_CAN_SIGNAL", can_signal)
    with pytest.raises(KeyboardInterrupt), open_pool(1) as pool:
        Thread(target=ctrl_c, daemon=True).start()
        list(pool.run([job(SAVES_WHEN_STOPPED, tmp_path)]))
    assert (tmp_path / "saved").read_text() == "engine alive: True"
    assert_the_engine_ends(tmp_path)


def test_the_engine_of_a_worker_that_dies_ends_too(tmp_path, capfdbinary):
    with open_pool(1) as pool:
        ((_, outcome),) = pool.run([job("print('агент', flush=True); os._exit(3)", tmp_path)])
    assert outcome == Failure("the job's process ended with status 3")
    assert "агент".encode() in capfdbinary.readouterr().err
    assert_the_engine_ends(tmp_path)
