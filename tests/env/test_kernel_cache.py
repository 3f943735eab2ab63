"""Numba's own cache would run old code after a callee in another file has changed."""

import os
import subprocess
import sys

import pytest

CALLER = """
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.loops import looped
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


def run(folder, program=PROGRAM):
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    environment.pop("NUMBA_CACHE_LOCATOR_CLASSES", None)
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr.count(NOTICE)


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "checkers_toy"
    package.mkdir()
    sources = {"__init__": "", "caller": CALLER, "middle": MIDDLE, "callee": CALLEE.format(1)}
    for name, source in sources.items():
        (package / f"{name}.py").write_text(source)
    return package


def test_a_change_two_files_away_is_compiled_and_each_compile_says_so_once(tmp_path, package):
    assert run(tmp_path) == ("1 1 compiled", 1)
    assert run(tmp_path) == ("1 1 cached", 0)
    (package / "callee.py").write_text(CALLEE.format(2))
    assert run(tmp_path) == ("2 2 compiled", 1)


def test_an_empty_index_and_cut_data_are_compiled_and_stored_again(tmp_path, package):
    run(tmp_path)
    (index,), (data,) = tmp_path.rglob("*answer*.nbi"), tmp_path.rglob("*fill*.nbc")
    index.write_bytes(b"")
    os.truncate(data, data.stat().st_size // 2)
    assert run(tmp_path) == ("1 1 compiled", 1)
    assert run(tmp_path) == ("1 1 cached", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on a file's size")
def test_a_cache_that_cannot_be_written_stops_nothing(tmp_path, package):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(tmp_path, limit + PROGRAM) == ("1 1 compiled", 1)
    assert not list(tmp_path.rglob("*.nb[ic]*"))
