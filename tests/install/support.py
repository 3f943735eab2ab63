"""A copy of the project installed away from the checkout, and a user who cannot write to it."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = {  # by the folder that each becomes in an install
    "checkers_env": ROOT / "checkers_env",
    "checkers_agents": ROOT / "agents/checkers_agents",
    "checkers_experiments": ROOT / "experiments/checkers_experiments",
    "checkers_experiments/configs": ROOT / "configs",
}
_OWN_SETTINGS = ("CHECKERS_TABLEBASES", "MPLCONFIGDIR", "NUMBA_CACHE_DIR", "XDG_")


def python(*arguments, cwd=ROOT):
    subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, check=True)


def set_writable(folder, writable):
    for path in [folder, *folder.rglob("*")]:
        mode = path.stat().st_mode
        path.chmod(mode | 0o200 if writable else mode & ~0o222)


class Install:
    """The project's own packages, ahead of the checkout's. The dependencies are this Python's."""

    def __init__(self, source, folder):
        self.site, self.home, self.work = (folder / name for name in ("site", "home", "work"))
        self.home.mkdir()
        self.work.mkdir()
        python("-m", "pip", "install", "--quiet", "--no-deps", "--target", self.site, source)
        set_writable(self.site, False)

    def borrow_kernels(self):
        """Put the checkout's compiled kernels where Numba looks if an install is read-only."""
        elsewhere = os.environ.get("NUMBA_CACHE_DIR")
        for name, source in SOURCES.items():
            for folder in {path.parent for path in source.rglob("*.py")}:
                cache = (
                    Path(elsewhere, _cache_name(folder)) if elsewhere else folder / "__pycache__"
                )
                installed = self.site / name / folder.relative_to(source)
                target = self.home / ".cache/numba" / _cache_name(installed)
                target.mkdir(parents=True)
                for file in cache.glob("*.nb[ic]"):
                    shutil.copy(file, target)

    def start(self, *command, home=None):
        variables = {k: v for k, v in os.environ.items() if not k.startswith(_OWN_SETTINGS)}
        variables |= {"HOME": str(home or self.home), "PYTHONPATH": str(self.site)}
        return subprocess.Popen(
            [*_bound_by_permissions(), *map(str, command)],
            cwd=self.work,
            env=variables,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *command, home=None):
        """What the command printed. It must succeed."""
        with self.start(*command, home=home) as process:
            output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output

    @property
    def checkers(self):
        return self.site / "bin/checkers"


def _cache_name(folder):
    return f"{folder.name}_{hashlib.sha1(str(folder).encode()).hexdigest()}"


def _bound_by_permissions():
    """What to put before a command. Root writes anywhere until it gives up one capability."""
    if os.geteuid() != 0:
        return []
    if not (setpriv := shutil.which("setpriv")):
        pytest.skip("as root, needs setpriv to make a folder read-only")
    return [setpriv, "--inh-caps=-dac_override", "--bounding-set=-dac_override"]
