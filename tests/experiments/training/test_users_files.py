"""What a run folder and a checkpoint keep of the user's own files."""

import shutil
from pathlib import Path

import pytest
from safetensors import safe_open

from checkers_agents import load_network
from checkers_agents.networks.tensor_files import read_tensors, write_tensors
from checkers_experiments.cli.main import main
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import tiny

LEARNER = """
import parts.helper
from checkers_agents.learners import PPO
class Mine(PPO):
    def collect(self):
        import late
        return super().collect()
"""
NETWORK = """
import torch
from pathlib import Path
class Net(torch.nn.Linear):
    def forward(self, observations):
        out = super().forward(observations.flatten(1))
        return out[:, 1:], out[:, 0].tanh()
def make_network(rules, sizes): return Net(int(Path(sizes).read_text()), rules.num_actions + 1)
"""
FILES = {"mine.py": LEARNER, "parts/helper.py": "", "late.py": "", "net/mine.py": NETWORK}


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "alice"
    monkeypatch.setenv("HOME", str(home))
    for name, text in (FILES | {"sizes.txt": "512", "net/sizes.txt": "512"}).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return home


def own(home, sizes="sizes.txt", **changes):
    network = {"name": str(home / "net/mine.py"), "options": {"sizes": str(home / sizes)}}
    return tiny("ppo", steps=256, learner__name=str(home / "mine.py"), network=network, **changes)


def copies(run, step):
    folder = run / "code" / f"step-{step}"
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*.py")}


def header(checkpoint):
    with safe_open(checkpoint, "pt") as file:
        return str(file.metadata())


def test_each_version_is_kept_with_the_step_from_which_it_ran(home, capsys):
    run = train(own(home), home / "run").model.parent
    first = copies(run, 0)
    assert sorted(first.values()) == sorted(FILES.values())
    assert first.keys() > {"mine.py", "parts/helper.py", "late.py"}

    resume(run, {"steps": 512}, trust_code=True)
    before_the_edit = (run / "state.safetensors").read_bytes()
    (home / "mine.py").write_text(LEARNER + "# edited")
    assert main(["train", "--resume", str(run), "--trust-code", "--steps", "768"]) == 0
    assert "mine.py has been edited" in capsys.readouterr().out
    (home / "parts/helper.py").write_text("x = 1")
    resume(run, {"steps": 1024}, trust_code=True)
    assert [copies(run, step) for step in (0, 256, 512, 768)] == [
        first,
        {},
        {"mine.py": LEARNER + "# edited"},
        {"parts/helper.py": "x = 1"},
    ]

    (run / "state.safetensors").write_bytes(before_the_edit)  # as if a crash had undone the rest
    resume(run, trust_code=True)
    assert (len(copies(run, 512)), copies(run, 768)) == (2, {})


@pytest.mark.parametrize("sizes", ["sizes.txt", "net/sizes.txt"])
def test_a_checkpoint_does_not_name_its_author(sizes, home, monkeypatch):
    run = train(own(home, sizes), home / "run")
    assert "alice" not in header(run.model) and str(home.parent) not in header(run.model)
    moved = Path(shutil.move(home, home.with_name("bob")))
    monkeypatch.setenv("HOME", str(moved))
    network, training = load_network(moved / "run", moved / "net/mine.py")
    assert network.config.options == {"sizes": str(moved / sizes)}
    assert training["learner"] == "mine.py"


def test_an_older_header_loads_and_its_paths_are_not_passed_on(home):
    older = train(own(home), home / "older").model
    tensors, facts = read_tensors(older, "checkers-env model", 1)
    facts["training"] |= {
        "learner": str(home / "mine.py"),
        "started_from": {"learner": r"C:\alice\a.py"},
    }
    facts["architecture"]["options"] = {"sizes": str(home / "sizes.txt")}
    write_tensors(older, "checkers-env model", 1, tensors, facts)
    assert "alice" not in header(train(own(home, init=str(older)), home / "newer").model)
