"""A suite in shards, and a run that a scheduler warns, stops and starts again."""

import json
from contextlib import ExitStack
from signal import SIGKILL, SIGUSR1

import pytest

from checkers_experiments.benchmark import load_suite
from checkers_experiments.benchmark.plan import plan_runs, shard_of
from checkers_experiments.cli.main import main
from checkers_experiments.training.state import Snapshot
from tests.experiments.benchmark.support import write_suite
from tests.experiments.training.tiny import flags, rows, weights
from tests.faults.processes import Command, needs_fork, run

WARNS_ITSELF = """
import signal
from pathlib import Path
from checkers_agents.learners import PPO
class Mine(PPO):
    def collect(self):
        if self.progress >= 0.5 and (warning := Path("warning")).exists():
            warning.unlink()
            signal.raise_signal(signal.SIGUSR1)
        return super().collect()
"""


def figures(out):
    results = json.loads((out / "results.json").read_text())
    tables = results.keys() - {"format", "checkers_env", "suite", "algorithms", "notes"}
    return {name: [row | {"seconds": None} for row in results[name]] for name in tables}


@needs_fork
def test_three_shards_of_which_one_is_killed_give_the_figures_of_one_process(tmp_path):
    suite, whole, shared = write_suite(tmp_path), tmp_path / "whole", tmp_path / "shared"
    suite.write_text(suite.read_text() + "rating = true\nrating_pairs = 1\n")
    command = ["benchmark", str(suite), "--workers=0", "--out"]
    assert main([*command, str(whole)]) == 0

    def shard(index):
        return [*command, shared, "--shard", f"{index}/3"]

    (tmp_path / "hang").touch()
    with ExitStack() as stack:
        shards = [stack.enter_context(Command(shard(index))) for index in range(3)]
        assert shards[0].run_until((tmp_path / "hanging").exists) or (tmp_path / "hanging").exists()
        hanging = int((tmp_path / "pids").read_text().split()[0])
        (killed,) = (place for place, own in enumerate(shards) if own.process.pid == hanging)
        shards[killed].send(SIGKILL)
        statuses = [own.ending()[0] for own in shards]
    assert statuses == [-SIGKILL * (place == killed) for place in range(3)]
    status, printed = run(shard(killed))
    assert status == 0 and "Resumed" in printed and not (shared / "results.json").exists()
    status, printed = run([*command, shared])
    assert status == 0 and "Runs: 0 to do, 4 already done" in printed
    assert figures(shared) == figures(whole)


@pytest.mark.parametrize("count", [1, 4, 5, 7, 200])
def test_the_shards_share_out_all_runs_and_each_budget_evenly(count):
    runs = plan_runs(load_suite("scaling"))
    shards = [shard_of(runs, index, count) for index in range(count)]
    assert sorted(str(run) for shard in shards for run in shard) == sorted(map(str, runs))
    longest = [[run.budget for run in shard].count(runs[-1].budget) for shard in shards]
    assert max(longest) - min(longest) <= 1


@pytest.mark.parametrize(
    ("shard", "cause"),
    [("3/3", "from 0 to 2"), ("0/0", "number of shards"), ("/8", "takes I/N"), ("2", "takes I/N")],
)
def test_a_bad_shard_is_refused_before_any_work(shard, cause, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["benchmark", str(write_suite(tmp_path)), f"--shard={shard}", f"--out={out}"]) == 2
    assert cause in capsys.readouterr().err and not out.exists()


@needs_fork
def test_one_command_line_starts_a_run_and_goes_on_after_sigusr1(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(WARNS_ITSELF)
    command = ["train", "ppo", *flags(learner__name="mine.py", monitor__save_seconds=1e6)]
    assert run([*command, "--run-dir=whole"])[0] == 0
    (tmp_path / "warning").touch()
    status, printed = run([*command, "--auto-resume"])
    assert status == 128 + SIGUSR1 and "Stopped by SIGUSR1. The run is saved" in printed
    folder = tmp_path / "runs" / "ppo"
    assert Snapshot.read(folder / "state.safetensors").counters.iterations == len(rows(folder)) == 5
    for _ in range(2):  # the second time, nothing is left to do
        status, printed = run([*command, "--auto-resume"])
        assert status == 0 and printed.startswith("Resuming")
        assert weights(folder) == weights(tmp_path / "whole") and len(rows(folder)) == 8
