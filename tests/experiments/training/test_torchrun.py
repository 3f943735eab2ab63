"""Training under the real torchrun, in a program's own process group, and with no support for one.

RESTARTS=20 in the environment makes the first test lose a rank twenty times in a row.
"""

import os
import socket
import subprocess
import sys

import pytest
from torch import distributed

from checkers_experiments.dataset import write_dataset
from checkers_experiments.training import train
from tests.experiments.training.tiny import flags, imitation, rows, tiny, weights

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
RESTARTS = int(os.environ.get("RESTARTS", 3))
DIES = f"""
import os, signal
from checkers_agents.learners import PPO
class Dies(PPO):
    calls = 0
    def collect(self):
        self.calls += 1
        restart, rank = (int(os.environ[name]) for name in ("TORCHELASTIC_RESTART_COUNT", "RANK"))
        if self.calls == 3 and restart < {RESTARTS} and rank == restart % 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().collect()
"""
SCRIPT = """
import os, pathlib, sys, pytest
from torch import distributed
from checkers_experiments.training import train
from tests.experiments.training.tiny import tiny
config, folder = tiny("ppo", steps=1024), sys.argv[1]
for name in ("first", "second"):
    assert train(config, f"{folder}/{name}").counters.iterations == 2
    threads = [file.read_text() for file in pathlib.Path("/proc/self/task").glob("*/comm")]
    assert "gloo" not in str(threads)  # one that is still there can abort Python's exit
rank = int(os.environ["RANK"])
distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
assert train(config, f"{folder}/joined").counters.iterations == 2
with pytest.raises(ValueError, match="the same run_dir"):
    train(config, f"{folder}/rank-{rank}")
distributed.barrier()
distributed.destroy_process_group()
"""
IMITATES = """
import sys
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import imitation, stop_after
config, folder = imitation(f"{sys.argv[1]}/games.npz"), sys.argv[1]
train(config, f"{folder}/whole")
assert not train(config, f"{folder}/split", stop_after(1)).finished
resume(f"{folder}/split")
"""


def torchrun(*arguments, restarts=0):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    with subprocess.Popen(
        [*command, f"--max-restarts={restarts}", *arguments],
        env=os.environ | {"GLOO_SOCKET_IFNAME": LOOPBACK, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            printed = process.communicate(timeout=200 + 60 * restarts)[0]
        finally:
            process.terminate()  # it ends its ranks
    assert process.returncode == 0, printed
    return printed


@pytest.mark.slow
def test_a_run_outlives_the_loss_of_ranks_and_ends_with_the_same_weights(tmp_path):
    (tmp_path / "dies.py").write_text(DIES)
    iterations = 2 * RESTARTS + 2
    command = "-m", "checkers_experiments", "train", "ppo"
    command += (*flags(steps=512 * iterations, monitor__save_seconds=0),)
    own = f"--run-dir={tmp_path}/split", f"--learner.name={tmp_path}/dies.py"
    # No restart is to spare, so one that fails to connect fails the test.
    assert torchrun(*command, *own, restarts=RESTARTS).count("Resuming") == RESTARTS
    torchrun(*command, f"--run-dir={tmp_path}/whole")
    assert [row["iterations"] for row in rows(tmp_path / "split")] == [*range(1, iterations + 1)]
    assert weights(tmp_path / "split") == weights(tmp_path / "whole")


@pytest.mark.slow
def test_a_script_trains_twice_and_then_in_its_own_group(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    torchrun(str(tmp_path / "script.py"), str(tmp_path))
    assert weights(tmp_path / "first") == weights(tmp_path / "joined")


@pytest.mark.slow
def test_ranks_imitate_other_rows_and_resume_exactly(tmp_path):
    data = write_dataset("alphabeta:depth=1", tmp_path / "games.npz", 2000).path
    (tmp_path / "script.py").write_text(IMITATES)
    torchrun(str(tmp_path / "script.py"), str(tmp_path))
    assert weights(tmp_path / "split") == weights(tmp_path / "whole")
    assert [row["steps"] for row in rows(tmp_path / "split")] == [512, 1024, 1536, 2048]
    train(imitation(data, steps=1024), tmp_path / "alone")  # what two ranks with one seed give
    assert weights(tmp_path / "alone") != weights(tmp_path / "whole")


@pytest.mark.parametrize("preset", ["plain", "ppo"])
def test_torch_may_have_no_distributed_support(preset, tmp_path, monkeypatch):
    config = tiny(preset, steps=256)
    train(config, tmp_path / "with")
    monkeypatch.setattr(distributed, "is_available", lambda: False)
    for name in ("is_initialized", "init_process_group", "get_rank", "all_reduce", "PrefixStore"):
        monkeypatch.delattr(distributed, name)
    train(config, tmp_path / "without")
    assert weights(tmp_path / "with") == weights(tmp_path / "without")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match="no distributed support"):
        train(config, tmp_path / "two")
