"""Kill a long command at a random moment, go on with it, and compare with an undisturbed one."""

import os
import random
import shutil
import time
from signal import SIGINT, SIGKILL, SIGTERM, raise_signal

import psutil
import pytest

from tests.experiments.benchmark.support import has_ended
from tests.experiments.training.tiny import rows
from tests.faults.processes import Command, before_sync, needs_fork, run, wait_until
from tests.faults.works import WORKS

pytestmark = needs_fork

ENDINGS = {SIGKILL: -SIGKILL, SIGTERM: 143, SIGINT: 130}
FIFTY = {"training": 20, "suite": 12, "suite_on_a_worker": 4, "tables": 14}
ATTEMPTS = 20


def kill(work, folder, number, progress, delay):
    """Signal the command `delay` seconds after it has made `progress`. False if it ended first."""
    prepare = lambda: work.prepare(folder, pytest.MonkeyPatch())  # noqa: E731
    with Command(work.arguments(folder), prepare) as command:
        workers = []
        if command.run_until(lambda: work.progress(folder) >= progress):
            workers = psutil.Process(command.process.pid).children(recursive=True)
            time.sleep(delay)
            command.send(number)
        status, printed = command.ending()
    wait_until(lambda: all(map(has_ended, workers)))
    if status in (0, -SIGTERM):  # the second, as the process was exiting
        assert work.progress(folder) >= progress and "Stopped" not in printed
        return False
    assert status == ENDINGS[number] and "Traceback" not in printed, printed
    if number != SIGKILL:
        cause = "SIGTERM" if number == SIGTERM else "Ctrl-C"
        assert printed.splitlines()[-1].startswith(f"Stopped by {cause}."), printed
    return True


def kill_and_resume(name, numbers, seed, undisturbed, folder):
    """One kill for each of `numbers`, each further into the same work."""
    work, chance = WORKS[name], random.Random(seed)
    total = work.progress(undisturbed(name))
    for _ in range(ATTEMPTS):  # on a busy machine the work may be over before the signal is sent
        shutil.rmtree(folder, ignore_errors=True)
        marks, kept = sorted(chance.sample(range(1, total - 1), len(numbers))), set()
        for number, mark in zip(numbers, marks, strict=True):
            if not kill(work, folder, number, mark, chance.uniform(0, 0.02)):
                break
            earlier, kept = kept, work.finished_parts(folder)
            assert earlier <= kept
            if name == "training" and number != SIGKILL and (folder / "metrics.jsonl").exists():
                assert len(kept) == len(rows(folder))  # it saved its very last iteration
            print(f"{number.name} at {work.progress(folder)} of {total}: {len(kept)} parts kept")
        else:
            break
    else:
        pytest.fail("no signal came in time")
    work.complete(folder)
    assert kept <= work.finished_parts(folder)
    assert work.result(folder) == work.result(undisturbed(name))


@pytest.mark.parametrize("name", ["training", "suite", "tables"])
def test_a_few_kills_lose_nothing(name, undisturbed, tmp_path):
    kill_and_resume(name, [SIGKILL, SIGTERM, SIGINT, SIGKILL], 0, undisturbed, tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "seed"), [(name, seed) for name, kills in FIFTY.items() for seed in range(kills)]
)
def test_fifty_kills_lose_nothing(name, seed, undisturbed, tmp_path):
    kill_and_resume(name, [(SIGKILL, SIGTERM)[seed % 2]], seed, undisturbed, tmp_path / "out")


def test_a_kill_just_before_or_after_each_rename_loses_nothing(undisturbed, tmp_path):
    """Random moments would seldom find these. A file is synced before, and its folder after."""
    work, expected = WORKS["two_iterations"], undisturbed("two_iterations")
    with before_sync(None, None) as waits:
        work.complete(tmp_path / "counted")
    assert len(waits) >= 14  # seven files
    for number in range(1, len(waits) + 1):
        folder, tester = tmp_path / str(number), os.getpid()
        with before_sync(number, lambda: os.getpid() == tester or raise_signal(SIGKILL)):  # noqa: B023
            assert run(work.arguments(folder))[0] == -SIGKILL
        kept = work.finished_parts(folder)
        work.complete(folder)
        assert kept <= work.finished_parts(folder)
        assert work.result(folder) == work.result(expected)
