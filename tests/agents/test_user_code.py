import os
import pickle
import sys
from types import ModuleType

import pytest

import checkers_env
from checkers_agents import load_agent
from checkers_agents.runtime.user_code import run_file
from checkers_env import Board
from checkers_experiments.cli.main import main

AGENT = """\
import importlib, pickle, sys
from pathlib import Path
{}
class Agent:
    def choose(self, board):
        {}
        return board.legal_moves()[policy.INDEX]

def make_agent():
    return Agent()
"""


@pytest.fixture(autouse=True)
def _no_policy_left():
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("policy", "lib")]:
        del sys.modules[name]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


@pytest.mark.parametrize(
    ("at_top", "in_choose"),
    [
        ("import policy", ""),
        ("", "import policy"),
        ("", "policy = importlib.import_module('policy')"),
        ("", "policy = pickle.loads(b'cpolicy\\nTable\\n.')"),
        ("", "import package.inner as policy"),
        ("from lib import deep as policy", ""),
        ("", "from lib import deep as policy"),
        ("sys.path.insert(0, str(Path(__file__).parent / 'lib'))", "import deep as policy"),
    ],
)
def test_files_in_two_folders_get_their_own_modules(at_top, in_choose, tmp_path):
    agents, path = [], list(sys.path)
    for index in (0, 1):
        files = {
            "agent.py": AGENT.format(at_top, in_choose),
            "policy.py": f"INDEX = {index}\nclass Table: INDEX = {index}",
            "package/__init__.py": "",
            "package/inner.py": "from .other import INDEX",
            "package/other.py": "from policy import INDEX",
            "lib/deep.py": f"INDEX = {index}",
        }
        agents.append(load_agent(write(tmp_path / str(index), files)))
    assert [agent.choose(Board()) for agent in agents * 2] == list(Board().legal_moves()[:2]) * 2
    assert sys.path == path


def test_functions_import_their_own_modules_with_no_wrapper(tmp_path):
    source = "def index():\n    import policy\n    return policy.INDEX"
    modules = [
        run_file(write(tmp_path / str(n), {"net.py": source, "policy.py": f"INDEX = {n}"}))
        for n in (0, 1)
    ]
    assert [module.index() for module in modules * 2] == [0, 1, 0, 1]


def test_an_edit_of_the_same_size_and_time_is_seen(tmp_path):
    for index in (0, 1):
        files = {"net.py": "import policy", "policy.py": f"INDEX = {index}\nclass Table: pass"}
        file = write(tmp_path, files)
        os.utime(tmp_path / "policy.py", (1, 1))
        policy = run_file(file).policy
        assert index == policy.INDEX
        assert type(pickle.loads(pickle.dumps(policy.Table()))) is policy.Table


def test_the_programs_modules_and_libraries_are_left_alone(tmp_path):
    sys.modules["policy"] = own = ModuleType("policy")
    files = {"net.py": "import policy, checkers_env, pytest", "policy.py": "INDEX = 1"}
    module = run_file(write(tmp_path, files | {"checkers_env.py": "", "pytest.py": ""}))
    assert module.policy.INDEX == 1 and sys.modules["policy"] is own
    assert module.checkers_env is checkers_env and module.pytest is pytest


def test_a_file_does_not_get_a_module_from_another_folder(tmp_path):
    run_file(write(tmp_path / "a", {"net.py": "import policy", "policy.py": ""}))
    with pytest.raises(ModuleNotFoundError, match="policy"):
        run_file(write(tmp_path / "b", {"net.py": "import policy"}))


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("match", "int('seven')"),
        ("match --move-timeout inf", "raise SystemExit(0)"),
        ("tournament --workers 0 --move-timeout inf", "def broken(:"),
    ],
)
def test_the_command_shows_a_users_traceback(command, line, tmp_path, capsys):
    agent = write(tmp_path, {"agent.py": "import policy", "policy.py": f"\n{line}"})
    assert main([*command.split(), str(agent), "random"]) == 2
    *trace, last = capsys.readouterr().err.splitlines()
    assert any('policy.py", line 2' in text for text in trace)
    assert last.startswith(f"error: {agent} failed in its import: ")


def test_an_unwrapped_error_keeps_its_traceback(tmp_path, capsys, monkeypatch):
    module = run_file(write(tmp_path, {"learner.py": "def main(arguments):\n    int('seven')"}))
    monkeypatch.setattr("checkers_experiments.cli.perft.main", module.main)
    assert main(["perft"]) == 2
    assert 'learner.py", line 2, in main' in capsys.readouterr().err


def test_our_refusal_of_a_file_is_one_line(tmp_path, capsys):
    assert main(["match", str(write(tmp_path, {"agent.py": ""})), "random"]) == 2
    assert capsys.readouterr().err.count("\n") == 1
