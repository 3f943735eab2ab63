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
