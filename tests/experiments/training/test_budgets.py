"""What counts towards a budget, and that it is spent in the end."""

import os
import signal
import sys
import time

import pytest

from checkers_experiments.training import train
from tests.experiments.training.test_train_command import PROGRAM, running
from tests.experiments.training.tiny import flags, rows, tiny

REPORTS = """
from checkers_agents.learners.base import Learner, Report
class Mine(Learner):
    calls = 0
    def iterate(self, progress):
        self.calls += 1
        return Report({counts}, {{}})
"""
STOPS_ITSELF = """
import os, signal
from checkers_agents.learners import PPO
class Mine(PPO):
    def collect(self):
        if not self.progress:
            os.kill(os.getpid(), signal.SIGSTOP)
        return super().collect()
"""
LIMITED = """
import os, signal, time
from checkers_env.playing.time_limits import agent_time, time_limit
with time_limit(2, "too slow"):
    os.kill(os.getpid(), signal.SIGSTOP)
started = agent_time()
time.sleep(1)
print(agent_time() - started)
"""
needs_signals = pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs SIGSTOP")


def reporting(counts, folder, **budget):
    (folder / "mine.py").write_text(REPORTS.format(counts=counts))
    return train(tiny(learner__name=str(folder / "mine.py"), **budget), folder / "run")


@pytest.mark.parametrize(
    ("counts", "budget", "cause"),
    [
        ("0, 5", "steps", "0 steps"),
        ("5, 0", "evaluations", "0 evaluations"),
        ("-1, 0", "steps", "negative"),
    ],
)
def test_a_learner_that_spends_nothing_is_stopped(counts, budget, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        reporting(counts, tmp_path, **{budget: 10})


def test_a_learner_may_spend_nothing_for_a_while(tmp_path):
    assert reporting("self.calls % 60 == 0, 0", tmp_path, steps=2).counters.iterations == 120


def wake_after(seconds, process):
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)
    printed = process.communicate(timeout=300)[0]
    assert process.returncode == 0, printed
    return printed


@needs_signals
@pytest.mark.slow
def test_a_suspension_is_not_training(tmp_path):
    (tmp_path / "mine.py").write_text(STOPS_ITSELF)
    own = "ppo", f"--run-dir={tmp_path}/run", *flags(learner__name=tmp_path / "mine.py")
    with running([*PROGRAM, *own]) as process:
        wake_after(6, process)
    assert rows(tmp_path / "run")[0]["seconds"] < 5


@needs_signals
@pytest.mark.slow
def test_a_suspension_is_not_an_agents_time_and_a_wait_is():
    with running([sys.executable, "-c", LIMITED]) as process:
        assert float(wake_after(3, process)) > 0.5
