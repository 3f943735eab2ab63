"""Numba's own cache would run old code after a callee in another file has changed."""

import os
import subprocess
import sys

CALLER = """
from checkers_env.engine.compiling import inlined, kernel, looped
from checkers_toy.middle import relay

@kernel
def answer():
    return relay()

@inlined
def fill(index, rules, values):
    values[index] = relay()
"""
MIDDLE = """
from checkers_env.engine.compiling import inlined
from checkers_toy.callee import constant

@inlined
def relay():
    return constant()
"""
CALLEE = """
from checkers_env.engine.compiling import outlined

@outlined
def constant():
    return {}
"""
PROGRAM = """
import numpy as np
from checkers_toy.caller import answer, fill, looped

values = np.zeros(1, np.int64)
looped(fill)(0, 1, np.zeros(1), values)
print(answer(), values[0], "cached" if answer.stats.cache_hits else "compiled")
"""
NOTICE = "compiling kernels"


def run(folder):
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr.count(NOTICE)


def test_a_change_two_files_away_is_compiled_and_each_compile_says_so_once(tmp_path):
    package = tmp_path / "checkers_toy"
    package.mkdir()
    sources = {"__init__": "", "caller": CALLER, "middle": MIDDLE, "callee": CALLEE.format(1)}
    for name, source in sources.items():
        (package / f"{name}.py").write_text(source)
    assert run(tmp_path) == ("1 1 compiled", 1)
    assert run(tmp_path) == ("1 1 cached", 0)
    (package / "callee.py").write_text(CALLEE.format(2))
    assert run(tmp_path) == ("2 2 compiled", 1)
