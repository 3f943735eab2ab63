"""Rival processes, a loss that is not a number, and agents that fail in a tournament."""

import json
import time

import pytest

from checkers_agents.learners.optimizer import Optimizer
from checkers_experiments.cli.main import main
from checkers_experiments.tournament import play_tournament
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import rows, stop_after, tiny, weights
from tests.faults.processes import Command, needs_fork
from tests.faults.works import WORKS

LEARNERS = ["quick", "ppo", "dqn"]

# It fails against its second opponent, some moves into their match, while `trap` exists.
FICKLE = """
import os
from pathlib import Path

TRAP = Path(__file__).with_name("trap")

class Fickle:
    moves = 0

    def choose(self, board):
        self.moves += 1
        if self.moves == 5 and TRAP.exists():
            with TRAP.open("a") as trap:
                trap.write("x")
            if TRAP.read_text() == "xx":
                {fault}
        return board.legal_moves()[0]

def make_agent():
    return Fickle()
"""


@needs_fork
@pytest.mark.parametrize(
    ("name", "doing"), [("training", "training"), ("suite", "running a suite")]
)
def test_a_second_process_is_turned_away_and_does_no_harm(
    name, doing, undisturbed, tmp_path, monkeypatch, capsys
):
    work, folder, expected = WORKS[name], tmp_path / "out", undisturbed(name)
    arguments, halted = [str(argument) for argument in work.arguments(folder)], tmp_path / "halted"

    def halt_in_mid_save():
        def fsync(_):
            if not halted.exists():
                halted.touch()
                while halted.read_text() != "go":
                    time.sleep(0.01)

        monkeypatch.setattr("os.fsync", fsync)

    with Command(arguments, halt_in_mid_save) as first:
        assert first.run_until(halted.exists)
        assert main(arguments) == 2
        halted.write_text("go")
        assert first.ending()[0] == 0
    assert capsys.readouterr().err == f"error: another process is {doing} in {folder}\n"
    assert work.result(folder) == work.result(expected)


def test_one_folder_holds_one_tournament_at_a_time(tmp_path):
    def play(on_match=None):
        options = {"pairs": 1, "out": tmp_path, "workers": 0, "on_match": on_match}
        return play_tournament(["random", "greedy"], **options)

    with pytest.raises(ValueError, match="another process is playing a tournament"):
        play(lambda *_: play())
    drafts = [f".{name}.json.{'0' * 16}.draft" for name in ("a" * 24, "versions")]
    for draft in drafts:
        (tmp_path / draft).touch()
    assert len(play().matches) == 1
    assert [draft.name for draft in tmp_path.glob("*.draft")] == drafts[1:]


@pytest.mark.parametrize("preset", LEARNERS)
def test_a_loss_that_goes_nan_spoils_no_save(preset, tmp_path, monkeypatch):
    config, step = tiny(preset, steps=1024, monitor__save_seconds=0), Optimizer.step
    train(config, tmp_path / "whole")
    train(config, tmp_path / "cut", stop_after(2))
    before = weights(tmp_path / "cut")
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="diverged in iteration 3"):
        patch.setattr(Optimizer, "step", lambda self, loss: step(self, loss * float("nan")))
        resume(tmp_path / "cut")
    assert weights(tmp_path / "cut") == before
    resume(tmp_path / "cut")
    assert weights(tmp_path / "cut") == weights(tmp_path / "whole")
    assert [row["iterations"] for row in rows(tmp_path / "cut")] == [1, 2, 3, 4]


@pytest.mark.parametrize("batch_size", [64, 256])  # with 256, an iteration may take one step
@pytest.mark.parametrize("preset", LEARNERS)
def test_a_run_whose_rate_is_too_high_resumes_with_a_lower_one(preset, batch_size, tmp_path):
    changes = {"learner__batch_size": batch_size, "monitor__save_seconds": 0}
    with pytest.raises(ValueError, match=r"diverged .* lower optimizer\.learning_rate"):
        train(tiny(preset, optimizer__learning_rate=1e30, **changes), tmp_path)
    assert resume(tmp_path, {"optimizer.learning_rate": 1e-3}).finished
    assert [row["iterations"] for row in rows(tmp_path)] == list(range(1, 9))


@pytest.mark.parametrize(
    ("fault", "workers", "cause"),
    [
        ("raise KeyError('luck')", 0, "KeyError: 'luck'"),
        ("return '1-1'", 0, "IllegalMoveError"),
        ("raise SystemExit(0)", 0, "SystemExit"),
        ("os._exit(7)", 1, "the job's process ended with status 7"),
    ],
    ids=["raises", "illegal_move", "exits", "crashes"],
)
def test_an_agent_that_fails_in_mid_tournament(
    fault, workers, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fickle.py").write_text(FICKLE.format(fault=fault))
    field = ["random", "greedy", "fickle.py", "alphabeta:depth=1"]
    command = ["tournament", *field, "--variant", "american6", "--pairs", "2", "--json"]
    command += ["--move-timeout", "inf"]  # or the file would get a worker in any case
    (tmp_path / "trap").touch()
    assert main([*command, "--out", "kept", "--workers", str(workers)]) == 1
    printed, complaints = capsys.readouterr()
    last = complaints.splitlines()[-1]
    assert last.startswith("error: greedy against fickle.py: ") and cause in last
    assert ('fickle.py", line 16' in complaints) == fault.startswith("raise")
    kept = {(file, file.stat().st_ino) for file in (tmp_path / "kept").glob("*.json")}
    assert (len(kept), len(json.loads(printed)["matches"])) == (3, 5)

    (tmp_path / "trap").unlink()
    assert main([*command, "--out", "kept", "--workers", "0"]) == 0
    expected = play_tournament(field, "american6", 2, workers=0, move_timeout=float("inf"))
    assert json.loads(capsys.readouterr().out) | {"reused": []} == expected.to_dict()
    assert kept == {(file, file.stat().st_ino) for file in (tmp_path / "kept").glob("*.json")}
