"""The pins and the extras resolve to wheels of the public index, on every system that we support.

uv resolves for other systems, and sees neither pip's local wheels nor what is installed.
"""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from tests.install.support import ROOT

pytestmark = pytest.mark.slow  # they need the network

LINUX, WINDOWS = "x86_64-manylinux_2_28", "x86_64-pc-windows-msvc"
SYSTEMS = [LINUX, "aarch64-manylinux_2_28", "aarch64-apple-darwin", WINDOWS]
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
EXTRAS = set(
    tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
)
PINS = (ROOT / "constraints.txt").read_text()


def versions_in(requirements):
    pins = re.findall(r"^([\w.-]+)==([^\s;]+)", requirements, re.MULTILINE)
    return {(name.lower().replace("_", "-"), version) for name, version in pins}


def resolve(system, python, extras, constraints=""):
    """The version of each package that an install would take."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--no-config"]
    command += ["--constraints=-", *(f"--extra={name}" for name in extras)]
    command += ["--only-binary=:all:", "--no-binary=msl-loadlib"]  # pure Python, for pydraughts
    command += [f"--python-platform={system}", f"--python-version={python}"]
    command += [f"--python={sys.executable}", "--no-python-downloads"]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}  # the oldest that torch takes
    variables.pop("UV_FIND_LINKS", None)
    done = subprocess.run(
        command, cwd=ROOT, env=variables, input=constraints, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return dict(versions_in(done.stdout))


def assert_cuda_fits(versions, major):
    """Packages of two CUDA versions may resolve together, and fail only when they are imported."""
    core, bindings, toolkit = (
        tuple(map(int, versions[f"cuda-{name}"].split(".")[:3]))
        for name in ("core", "bindings", "toolkit")
    )
    assert bindings[0] == toolkit[0] == major
    assert not any(name.endswith({12: "-cu13", 13: "-cu12"}[major]) for name in versions)
    if core >= (1, 3):  # the floors that it checks on import
        assert bindings >= {12: (12, 9, 8), 13: (13, 5)}[major]


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_pins_resolve(system, python):
    versions = resolve(system, python, EXTRAS - {"cuda12"}, PINS)
    if "darwin" not in system:
        assert_cuda_fits(versions, 13)


@pytest.mark.parametrize("system", SYSTEMS)
def test_all_that_make_installs_is_pinned(system):
    versions = resolve(system, "3.11", ["dev", "examples"], PINS)
    assert set(versions.items()) <= versions_in(PINS), "run `make pins`"


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("system", SYSTEMS)
def test_cuda12_resolves_without_the_pins_whose_torch_is_for_cuda_13(system, python):
    versions = resolve(system, python, EXTRAS - {"cuda13", "dev", "examples"})  # TorchRL needs 13
    if "darwin" not in system:
        assert_cuda_fits(versions, 12)


@pytest.mark.parametrize(
    ("torch", "major"),
    [
        *((f"==2.{minor}.*", 12) for minor in range(6, 11)),
        *((f"==2.{minor}.*", 13) for minor in range(11, 14)),
        (">=2.14", 13),
    ],
)
def test_each_cuda_extra_fits_the_torch_releases_of_its_cuda(torch, major):
    assert_cuda_fits(resolve(LINUX, "3.12", [f"cuda{major}"], f"torch{torch}"), major)
