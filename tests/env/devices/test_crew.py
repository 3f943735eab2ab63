import subprocess
import sys
import threading

import numpy as np
import pytest

from checkers_env import VARIANTS
from checkers_env.devices import crew
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined


@inlined
def visit(index, rules, visits, amounts):
    if amounts[0] < 0 and index == len(visits) - 1:
        raise ValueError
    visits[index] += amounts[0] * amounts[1] + rules.reach


def run(threads, visits, amount=1):
    Cpu(threads).run(visit, len(visits), VARIANTS["american"], visits, (amount, 2.0), grain=16)


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_calls_in_quick_succession_visit_each_index_once_with_their_own_arguments(threads):
    rng = np.random.default_rng(threads)
    for amount, count in enumerate(rng.integers(32, 20_000, 300).tolist()):
        run(threads, visits := np.zeros(count), amount)
        assert (visits == 2 * amount + 1).all()


def test_a_kernel_that_raises_is_reported_and_the_next_call_works():
    with pytest.raises(RuntimeError, match="visit"):
        run(2, np.zeros(1000), amount=-1)
    run(2, visits := np.zeros(1000))
    assert (visits == 3).all()


def test_a_call_does_not_wait_for_a_helper_that_never_comes(monkeypatch):
    late, submit = threading.Event(), crew.submit
    monkeypatch.setattr(crew, "submit", lambda *_: submit(late.wait))
    try:
        run(11, visits := np.zeros(1000))
    finally:
        late.set()
    assert (visits == 3).all()


def test_idle_helpers_go_back_to_sleep(monkeypatch):
    helpers, submit = [], crew.submit
    monkeypatch.setattr(crew, "submit", lambda *job: helpers.append(submit(*job)) or helpers[-1])
    run(4, np.zeros(1000))
    assert [helper.result(timeout=60) for helper in helpers] == [None] * 3


def test_helpers_that_leave_after_their_rounds_are_replaced_and_lose_no_share(monkeypatch):
    helpers, submit = [], crew.submit
    monkeypatch.setattr(crew, "submit", lambda *job: helpers.append(submit(*job)) or helpers[-1])
    monkeypatch.setattr(crew, "_ROUNDS_BEFORE_SLEEP", 1)
    for _ in range(300):
        run(5, visits := np.zeros(20_000))
        assert (visits == 3).all()
    assert len(helpers) > 4


def test_a_call_takes_no_lock_of_a_future_which_ctrl_c_could_leave_held(monkeypatch):
    monkeypatch.setattr(crew, "submit", lambda *_: None)  # so there is no future to ask
    for _ in range(2):
        run(6, visits := np.zeros(1000))
        assert (visits == 3).all()


def output_of(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().split()


def test_no_helper_takes_numbas_lock_which_a_forked_child_would_wait_for_in_vain():
    script = """
import threading
from numba.core import event
from checkers_env import BatchEnv

class Holders(event.Listener):
    on_start = on_end = lambda *_: print(threading.current_thread().name)

event.register("numba:compiler_lock", Holders())
BatchEnv(16384, threads=2).reset()
"""
    assert set(output_of(script)) == {"MainThread"}


def test_a_thread_plays_on_after_the_main_thread_has_ended():
    script = """
import threading
from checkers_env import BatchEnv
from checkers_env.devices.cpu import Cpu

def play():
    threading.main_thread().join()
    print(len(env.reset().to_play))
    Cpu(2).spread(lambda start, stop: print(start), 2)

env = BatchEnv(16384, threads=2)
env.reset()
threading.Thread(target=play).start()
"""
    assert output_of(script) == ["16384", "0", "1"]
