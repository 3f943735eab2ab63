"""The CUDA path: in the simulator and the compiler, which need no GPU."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from checkers_env import VARIANTS

pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="numba-cuda is not installed")


def without_a_gpu(task):
    command = [sys.executable, "-m", "tests.gpu.without_a_gpu", task]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_simulator_agrees_with_the_cpu():
    printed = without_a_gpu("simulate")
    for variant in VARIANTS:
        assert f"same games: {variant}\n" in printed
        assert f"same weights: alphazero {variant}\n" in printed


def test_a_launch_is_handed_what_numba_would_hand_it():
    assert without_a_gpu("parameters") == "same parameters: 38\n"


@pytest.mark.slow
def test_every_kernel_compiles_to_ptx():
    printed = without_a_gpu("ptx")
    searches = "simulate", "simulate_in_model"
    for kernel in ("step_and_observe", *searches, "_advance", "write_features", "draw_planes"):
        assert f"compiled: {kernel}\n" in printed
