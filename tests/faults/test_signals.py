"""What SIGTERM and Ctrl-C reach, and what they leave."""

import subprocess
import sys
import time
from signal import SIGINT, SIGKILL, SIGTERM, raise_signal, signal

import psutil
import pytest

from checkers_experiments.training import train
from checkers_experiments.training.state import Snapshot
from tests.experiments.benchmark.support import has_ended
from tests.experiments.training.tiny import rows, tiny
from tests.faults.processes import PATIENCE, Command, needs_fork, wait_until

pytestmark = needs_fork

# Like an outside engine, its child takes no notice when its input is closed.
STUCK = """
import subprocess, sys, time
from pathlib import Path

class Stuck:
    def choose(self, board):
        if {with_engine}:
            subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
        Path(__file__).with_name("stuck").touch()
        time.sleep(600)

def make_agent():
    return Stuck()
"""

# A worker that is given this runs a long training, and saves only when it is asked to.
LONG_RUN = """
variants = ["american6"]
algorithms = ["ppo"]
seeds = 1
steps = 1_000_000_000
settings = { network.width = 8, learner.games = 8, learner.rollout = 8, monitor.save_seconds = 1e6 }
evaluation = { opponents = ["random"], exam_positions = 0 }
"""


@pytest.mark.parametrize(
    ("number", "iteration"), [(SIGTERM, 1), (SIGTERM, 2), (SIGINT, 2)], ids=str
)
def test_training_saves_and_then_passes_a_signal_on(number, iteration, tmp_path):
    """Or a script that trains one run after another would go on to the next."""
    saved = []

    def note(*_):
        saved.append(Snapshot.read(tmp_path / "state.safetensors").counters.iterations)

    def send(counters, *_):
        if counters.iterations == iteration:
            raise_signal(number)

    previous = signal(number, note)
    try:
        train(tiny(steps=512), tmp_path, send)
    finally:
        signal(number, previous)
    assert saved == [iteration]


@pytest.mark.parametrize(
    "arguments",
    [
        "match stuck.py random --pairs 1 --pdn games.pdn",
        "tournament stuck.py random --workers 0",
        pytest.param("evaluate stuck.py", marks=pytest.mark.slow),
        "analyze game.pdn --in-place --agent alphabeta --seconds 600 --tables 0",
    ],
    ids=lambda arguments: arguments.split()[0],
)
def test_sigterm_ends_a_command_with_one_line_and_no_draft(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stuck.py").write_text(STUCK.format(with_engine=False))
    (tmp_path / "game.pdn").write_text("1. 11-15 23-19 *")
    with Command(arguments.split()) as command:
        signs = "stuck", "*.draft"
        assert command.run_until(lambda: any(any(tmp_path.glob(sign)) for sign in signs))
        command.send(SIGTERM)
        status, printed = command.ending()
    assert status == 143 and printed.splitlines()[-1].startswith("Stopped by SIGTERM.")
    assert {file.name for file in tmp_path.iterdir()} - {"stuck"} == {"stuck.py", "game.pdn"}
    assert (tmp_path / "game.pdn").read_text() == "1. 11-15 23-19 *"


@pytest.mark.parametrize("number", [SIGTERM, SIGINT], ids=str)
def test_a_signal_that_lands_in_a_finalizer_still_stops_the_command(number, monkeypatch):
    class Finalized:
        def __del__(self):
            raise_signal(number)

    def work(_arguments):
        Finalized()
        for _ in range(500):
            time.sleep(0.01)

    monkeypatch.setattr("checkers_experiments.cli.perft.main", work)
    with Command(["perft"]) as command:
        status, printed = command.ending()
    assert status == 128 + number and printed.startswith("Stopped by")


@pytest.mark.parametrize("number", [SIGTERM, SIGKILL], ids=str)
def test_no_worker_or_engine_outlives_its_command(number, tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK.format(with_engine=True))
    with Command(["tournament", tmp_path / "stuck.py", "random", "--workers", 1]) as command:
        assert command.run_until((tmp_path / "stuck").exists), command.ending()
        worker, engine = psutil.Process(command.process.pid).children(recursive=True)
        command.send(number)
        try:
            wait_until(lambda: has_ended(worker) and has_ended(engine))
        finally:
            for process in (worker, engine):
                if not has_ended(process):
                    process.kill()


@pytest.mark.slow
def test_sigterm_to_a_suite_lets_its_workers_save(tmp_path):
    (tmp_path / "long.toml").write_text(LONG_RUN)
    folder = tmp_path / "out/runs/american6/ppo/seed-0"
    log = folder / "metrics.jsonl"
    command = [sys.executable, "-m", "checkers_experiments", "benchmark", "long.toml"]
    with subprocess.Popen([*command, "--out", "out"], cwd=tmp_path) as suite:
        try:
            wait_until(lambda: suite.poll() is not None or (log.exists() and log.stat().st_size))
            suite.terminate()
            assert suite.wait(PATIENCE) == 143
        finally:
            suite.kill()
    assert Snapshot.read(folder / "state.safetensors").counters.iterations == len(rows(folder)) > 0
