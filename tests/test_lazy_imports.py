import re
import subprocess
import sys
from pathlib import Path

import pytest

import checkers_env

ROOT = Path(__file__).parents[1]
PROGRAM = """
import sys, checkers_env, gymnasium, pettingzoo
assert "numba" not in sys.modules
assert set(checkers_env.__all__) <= set(dir(checkers_env))
for env_id in checkers_env.ENV_IDS.values():
    assert gymnasium.spec(env_id) and pettingzoo.spec("aec", env_id)
"""


def test_importing_the_package_registers_its_environments_without_numba():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_lazy_name_is_the_object_itself_and_an_unknown_one_is_refused():
    from checkers_env.envs.aec import CheckersEnv

    assert checkers_env.env is checkers_env.CheckersEnv is CheckersEnv
    with pytest.raises(AttributeError, match="'checkers_env' has no attribute 'Bored'"):
        _ = checkers_env.Bored


def test_no_kernel_gets_a_number_through_a_lazy_import():
    """Numba would freeze it, and the kernel cache's digest does not follow such an import."""
    numbers = {n for n in checkers_env.__all__ if isinstance(getattr(checkers_env, n), int | float)}
    assert "RESIGN" in numbers
    for folder in ("checkers_env", "agents", "experiments"):
        for path in (ROOT / folder).rglob("*.py"):
            imports = re.findall(
                r"from checkers_env import (\([^)]*\)|.*)", path.read_text("utf-8")
            )
            assert numbers.isdisjoint(re.findall(r"\w+", " ".join(imports))), path
