import time

import psutil

from checkers_agents.networks.checkpoint import load_network

ODD_NAME = "=<i>mine</i> $x^$"

SUITE = f"""
title = "<script>small</script>"
variants = ["american6"]
seeds = [3, 5]
steps = 1024
inputs = []

[algorithms]
zero.learner.search.simulations = 4
'{ODD_NAME}'.learner.name = "trapped.py"

[settings]
extends = "defaults.toml"
network = {{ width = 16, blocks = 1 }}
learner = {{ games = 16, rollout = 8, batch_size = 32 }}
monitor.save_seconds = 0

[evaluation]
opponents = ["random", "alphabeta:depth=1"]
sims = [0, 2]
pairs = 3
curve_points = 2
curve_pairs = 2
exam_positions = 4
exam_pieces = 3
head_to_head_pairs = 2
metrics = ["losses/entropy", "clipfrac"]
"""

# PPO, except that the first run to find a trap beside this file falls into it halfway through.
LEARNER = """
import os
import time
from pathlib import Path

from checkers_agents.learners import PPO


def sprung(name):
    try:
        Path(__file__).with_name(name).unlink()
    except FileNotFoundError:
        return False
    return True


class Trapped(PPO):
    def iterate(self, progress):
        if progress > 0.6 and sprung("fail"):
            raise RuntimeError("out of <luck>")
        if progress > 0.6 and sprung("hang"):
            Path(__file__).with_name("pids").write_text(f"{os.getpid()} {os.getppid()}")
            Path(__file__).with_name("hanging").touch()
            time.sleep(600)
        return super().iterate(progress)
"""


def write_suite(folder):
    (folder / "trapped.py").write_text(LEARNER)
    (folder / "defaults.toml").touch()  # in place of the presets, whose tuning may change
    (folder / "small.toml").write_text(SUITE)
    return folder / "small.toml"


def timeless(result, out):
    """All that a budget in steps must fix: every figure but the seconds, and every weight."""
    tables = {
        name: [{key: value for key, value in row.items() if key != "seconds"} for row in rows]
        for name, rows in result.tables.items()
        if name != "settings"  # they name the suite's own folder
    }
    networks = [load_network(out / run["folder"] / "model.safetensors")[0] for run in result.runs]
    return tables, [[weight.tolist() for weight in net.parameters()] for net in networks]


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def has_ended(process):
    """For a psutil.Process, which may have no parent left to reap it."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
