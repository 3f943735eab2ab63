import pickle
import subprocess
import sys

import numpy as np
import pytest

from checkers_agents import AgentError, AlphaBeta, describe, load_agent
from checkers_env import Board, Move

PICKER = """\
from __future__ import annotations
from dataclasses import dataclass

@dataclass
class Picker:
    index: int
    seed: int

    def choose(self, board):
        return str(board.legal_moves()[self.index])

def make_agent(index=0, seed=None):
    return Picker(index, seed)
"""


@pytest.mark.parametrize(
    ("name", "canonical"),
    [
        ("Random", "random:version=1"),
        ("MCTS:SIMS=5", "mcts:sims=5,version=1"),
        ("mcts", "mcts:sims=1000,version=1"),
        ("alphabeta", "alphabeta:nodes=8000,version=1"),
        ("alphabeta: nodes=1e4, threads=1, depth=6", "alphabeta:depth=6,nodes=10000,version=1"),
        ("alphabeta:seconds=0.5", "alphabeta:seconds=0.5,version=1"),
    ],
)
def test_descriptions_are_canonical_names(name, canonical):
    assert describe(load_agent(name)) == describe(load_agent(canonical)) == canonical


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("alphabet", "did you mean 'alphabeta'"),
        ("", "choose from random, greedy"),
        ("alphabeta:dept=3", "did you mean 'depth'"),
        ("alphabeta:6", "expected key=value after 'alphabeta:'"),
        ("alphabeta:depth=0", "depth must be a whole number from 1 to 24, not 0"),
        ("alphabeta:depth=1000", "from 1 to 24"),
        ("alphabeta:depth=2.5", "whole number"),
        ("alphabeta:depth=true", "whole number"),
        ("alphabeta:nodes=1e30", "nodes must be"),
        ("alphabeta:seconds=nan", "seconds must be"),
        ("alphabeta:seconds=soon", "seconds must be"),
        ("mcts:sims=1e12", "sims must be"),
        ("random:seed=-1", "seed must be"),
        ("pretrained:seed=banana", "seed must be"),
        ("greedy:threads=0", "threads must be"),
        ("greedy:version=2", "has version 1 of greedy, not 2"),
        ("runs/absent", "runs/absent is not a run folder"),
        ("~$absent.py", r"no agent file at ~\$absent.py"),
        ("absent.py:depth=3", "no agent file at absent.py"),
        ("absent.safetensors:sims=0", "no checkpoint at absent.safetensors"),
        ("mcts:İthreads=1", "did you mean 'threads'"),  # in lower case, İ is two characters
        ("mcts:sims=1,SIMS=2", "sims is given twice"),
    ],
)
def test_bad_names_say_why(name, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        load_agent(name)


def test_a_name_is_text_or_a_path():
    with pytest.raises(TypeError, match="text or a path, not load_agent"):
        load_agent(load_agent("random"))


def test_budgets_may_be_numpy_numbers():
    bot = AlphaBeta(np.int8(3), nodes=np.float64(1e4), seconds=np.float32(0.5), seed=np.uint64(1))
    assert describe(bot) == "alphabeta:depth=3,nodes=10000,seconds=0.5,version=1"


def test_a_folder_needs_a_model(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.safetensors"):
        load_agent(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_agent_file_gets_its_options_and_seed(tmp_path, encoding):
    path = tmp_path / "my agent.py"
    path.write_text(PICKER, encoding, newline="\r\n")
    agent = load_agent(f"{path}:index=-1", seed=5)
    for copy in (agent, pickle.loads(pickle.dumps(agent))):
        assert isinstance(copy.choose(Board()), Move)
        assert (str(copy.choose(Board())), copy.seed) == ("12-16", 5)
    assert describe(agent) == f"{path}:index=-1"


def test_a_copy_finds_its_file_from_another_folder(tmp_path, monkeypatch):
    (tmp_path / "picker.py").write_text(PICKER)
    monkeypatch.chdir(tmp_path)
    agent = load_agent("picker.py:index=-1")
    monkeypatch.chdir(tmp_path.parent)
    copy = pickle.loads(pickle.dumps(agent))
    assert (describe(copy), str(copy.choose(Board()))) == ("picker.py:index=-1", "12-16")


def test_an_agent_file_imports_its_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "neighbouring_picker.py").write_text(PICKER)
    (tmp_path / "agent.py").write_text("from neighbouring_picker import make_agent")
    assert str(load_agent(tmp_path / "agent.py").choose(Board())) == "9-13"


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("def make_agent(:", "", "failed in its import: SyntaxError"),
        ("\nimport absent_library", "", "import: ModuleNotFoundError"),
        ("raise SystemExit(0)", "", "SystemExit"),
        ("", "", "must define make_agent"),
        ("def make_agent(): pass", "", r"choose\(board\), not NoneType"),
        (PICKER, ":indx=1", "unknown option 'indx'; did you mean 'index'"),
        (PICKER, ":index=99", r"failed in B:W21.*: IndexError"),
    ],
)
def test_an_agent_files_failures_name_it(tmp_path, source, options, message):
    path = tmp_path / "broken.py"
    path.write_text(source)
    with pytest.raises(AgentError, match=message) as failure:
        load_agent(f"{path}{options}").choose(Board())
    assert str(path) in str(failure.value)


def test_bots_and_matches_do_not_load_torch():
    code = "import sys, checkers_experiments.cli.match; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
