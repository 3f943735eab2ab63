"""`checkers train`, in this process and in others."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from checkers_experiments.cli.main import main
from checkers_experiments.training import load_config, resume
from tests.experiments.training.tiny import AWKWARD, flags, rows, weights
from tests.marks import slow_except

PROGRAM = [sys.executable, "-m", "checkers_experiments", "train"]


@contextmanager
def running(command, **environment):
    process = subprocess.Popen(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_rows(run_dir, number, process):
    log, deadline = run_dir / "metrics.jsonl", time.monotonic() + 300
    while not (log.exists() and log.read_bytes().count(b"\n") >= number):
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_run_ends_with_a_table_and_the_next_takes_another_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", *flags(monitor__final_pairs=1, monitor__final_sims=0)]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("runs/quick", "Opponent", "Rating", "on ladder"))
    assert main(["train", *flags(seed=3)]) == 0
    assert main(["train", "--resume", "--steps", "2304"]) == 0
    config = load_config("runs/quick-2/config.toml")
    assert (config.seed, config.steps, config.minutes) == (3, 2304, None)
    assert rows(tmp_path / "runs/quick")[-1]["steps"] == 2048


def test_a_resume_may_name_its_folder_in_place_of_a_preset(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        assert main(["train", *flags(steps=256)]) == 0
    assert main(["train", "--resume", "runs/quick", "--steps", "512"]) == 0
    refusals = {
        "--resume absent/quick": "no run to resume in absent/quick",
        "--resume runs/quick --run-dir runs/quick-2": "not both runs/quick and runs/quick-2",
        "runs/quick": "Use --resume to continue",
    }
    for arguments, cause in refusals.items():
        assert main(["train", *arguments.split()]) == 2
        assert cause in capsys.readouterr().err
    assert [rows(tmp_path / "runs" / run)[-1]["steps"] for run in ("quick", "quick-2")] == [
        512,
        256,
    ]


def test_a_learner_brings_its_own_flags(tmp_path):
    arguments = ["--run-dir", str(tmp_path), "--learner.name", "ppo", "--learner.clip", "0.1"]
    assert main(["train", *arguments, *flags(steps=1)]) == 0
    assert load_config(tmp_path / "config.toml").learner.clip == 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--network.widht", "8"], "network.width"),
        (["--minutes", "0"], "minutes"),
        (["--device", "abacus"], "abacus"),
        (["--resume"], "no run to resume"),
        (["absent.toml"], "no config file"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(arguments, cause, tmp_path, capsys):
    assert main(["train", *arguments, "--run-dir", str(tmp_path / "run")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_help_lists_the_learners_keys_even_with_no_run_to_resume(tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["train", "--help", "--resume", "--run-dir", str(tmp_path), "learner.name=dqn"])
    assert "--learner.n-steps" in capsys.readouterr().out


LEARNER = """
from checkers_agents.learners import Learner, LearnerConfig, Report

class Mine(Learner):
    class Config(LearnerConfig):
        rollout: int
        batch_size: int

    def __init__(self, config, setup):
        super().__init__(config, setup)
        {__init__}

    def state_dict(self):
        return super().state_dict() | {state_dict}

    def iterate(self, progress):
        return {iterate}
"""
WORKING = {
    "__init__": "pass",
    "state_dict": "{'bias': self.network.value.bias}",
    "iterate": "Report(1024, 0, {'losses/a_loss': self.network.value.bias.sum()})",
}


def test_a_run_of_a_users_learner_resumes_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(LEARNER.format(**WORKING))
    (tmp_path / "starts.txt").write_text("W:W18:B6,14")
    arguments = ["train", "learner.name=mine.py", "starts.file=starts.txt", *flags()]
    assert main(arguments) == 0
    assert main([*arguments, "--resume", "--steps", "3072"]) == 0
    monkeypatch.chdir(tmp_path / "runs")
    assert main(["train", "--resume", "--trust-code", "--run-dir", "quick", "--steps", "4096"]) == 0
    assert [row["losses/a_loss"] for row in rows(tmp_path / "runs/quick")] == [0] * 4


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ({"__init__": "1 / 0"}, 'mine.py", line 11'),
        ({"state_dict": "self.absent"}, 'mine.py", line 14'),
        ({"iterate": "{}[0]"}, 'mine.py", line 17'),
        ({"iterate": "None"}, "must return a Report"),
    ],
)
def test_a_users_learner_that_fails_keeps_its_traceback(broken, cause, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(LEARNER.format(**WORKING | broken))
    assert main(["train", f"learner.name={tmp_path}/mine.py", f"run_dir={tmp_path}", *flags()]) != 0
    assert cause in capsys.readouterr().err


def test_ranks_are_not_left_to_share_one_gpu(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert main(["train", "--run-dir", str(tmp_path), "--device", "cuda:0"]) == 2
    assert "2 ranks cannot share cuda:0" in capsys.readouterr().err


@pytest.mark.parametrize(
    "number", slow_except([signal.SIGINT, signal.SIGKILL], signal.SIGINT), ids=["ctrl_c", "kill"]
)
def test_a_run_stopped_halfway_resumes_in_a_new_process_to_the_same_weights(number, tmp_path):
    whole, split = tmp_path / "whole", tmp_path / "split"
    arguments = flags(steps=256 * 80, monitor__save_seconds=0.05)
    assert main(["train", "--run-dir", str(whole), *arguments]) == 0
    with running([*PROGRAM, "--run-dir", str(split), *arguments]) as process:
        wait_for_rows(split, 20, process)
        process.send_signal(number)
        printed = process.communicate()[0]
    if number == signal.SIGINT:
        assert (process.returncode, "--resume" in printed) == (130, True)
    assert weights(split) != weights(whole)
    assert main(["train", "--resume", "--run-dir", str(split)]) == 0
    assert weights(split) == weights(whole)
    assert [row["iterations"] for row in rows(split)] == list(range(1, 81))


# Each rank runs the real command, and prints digests of its weights and of its games as it goes.
RANK = """
import hashlib, sys
from checkers_experiments.cli.main import main
from checkers_experiments.training.loop import _Run

def iterate(run, signalled, real=_Run.iterate):
    stops = real(run, signalled)
    held = b"".join(t.numpy().tobytes() for t in run.network.state_dict().values())
    games = run.learner.env.records["own"].tobytes()
    print("digests", *(hashlib.sha256(x).hexdigest()[:12] for x in (held, games)), flush=True)
    return stops or run.counters.iterations == int(sys.argv[1])

_Run.iterate = iterate
sys.exit(main(["train", *sys.argv[2:]]))
"""


@contextmanager
def two_ranks(*arguments, stop_after=0):
    """With the variables that torchrun sets, and on the loopback interface only."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": loopback}
    command = [sys.executable, "-c", RANK, str(stop_after), *arguments]
    with (
        running(command, RANK="0", WORLD_SIZE="2", **shared) as first,
        running(command, RANK="1", WORLD_SIZE="2", **shared) as second,
    ):
        yield first, second


def assert_same_weights_and_other_games(*printed):
    digests = [
        [line.split()[1:] for line in text.splitlines() if line.startswith("digests")]
        for text in printed
    ]
    pairs = list(zip(*digests, strict=False))
    assert len(pairs) >= 3
    assert all(one[0] == other[0] and one[1] != other[1] for one, other in pairs)


@pytest.mark.slow
def test_a_refusal_on_the_first_rank_stops_the_other_with_its_cause(tmp_path):
    (tmp_path / "model.safetensors").touch()
    with two_ranks("--run-dir", str(tmp_path), *flags()) as ranks:
        for rank in ranks:
            assert "a new run would overwrite" in rank.communicate(timeout=120)[0]
            assert rank.returncode == 2


def test_two_ranks_train_lose_one_and_resume(tmp_path):
    where = "--run-dir", str(tmp_path)
    with two_ranks(*where, *flags(steps=10**9, monitor__save_seconds=0)) as (first, second):
        wait_for_rows(tmp_path, 5, first)
        second.kill()
        printed = [rank.communicate(timeout=120)[0] for rank in (first, second)]
    assert first.returncode == 2
    assert "another rank was lost" in printed[0]
    assert_same_weights_and_other_games(*printed)

    done = len(rows(tmp_path))
    with two_ranks(*where, "--resume", "--steps", str(512 * (done + 3))) as ranks:
        printed = [rank.communicate(timeout=120)[0] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0]
    assert_same_weights_and_other_games(*printed)

    resume(tmp_path, {"steps": 512 * (done + 4)})  # one rank, which takes half as many steps a time
    expected = [512 * n for n in range(1, done + 4)] + [512 * (done + 4) - n for n in (256, 0)]
    assert [row["steps"] for row in rows(tmp_path)] == expected


@pytest.mark.slow
def test_two_ranks_share_a_users_buffers_and_resume_exactly(tmp_path):
    own = "dqn", "--optimizer.muon=true", *flags(steps=512 * 6, network__name=AWKWARD)
    for folder, more, stop in (("whole", (), 0), ("split", (), 3), ("split", ["--resume"], 0)):
        with two_ranks(*own, f"--run-dir={tmp_path / folder}", *more, stop_after=stop) as ranks:
            printed = [rank.communicate(timeout=120)[0] for rank in ranks]
        assert_same_weights_and_other_games(*printed)
    assert len(rows(tmp_path / "split")) == 6
    assert weights(tmp_path / "split", AWKWARD) == weights(tmp_path / "whole", AWKWARD)


@pytest.mark.slow
def test_ranks_that_do_not_share_their_gradients_are_stopped(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import torch\nfrom checkers_agents.learners import PPO\nclass Mine(PPO):\n"
        "    def gradient_step(self, batch):\n"
        "        sum(self.loss(batch, self.evaluate(batch)).values()).backward()\n"
        "        torch.optim.Adam(self.network.parameters()).step()"
    )
    own = "ppo", f"--learner.name={tmp_path}/mine.py", f"--run-dir={tmp_path}/run", *flags()
    with two_ranks(*own) as ranks:
        assert "drifted apart" in ranks[1].communicate(timeout=120)[0]
