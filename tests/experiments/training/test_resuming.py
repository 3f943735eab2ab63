"""What a resume takes from the command, from edited files and from the run itself."""

import shutil
from pathlib import Path

import pytest

from checkers_experiments.cli.main import main
from checkers_experiments.training import load_config, planning, resume, train
from checkers_experiments.training import presets as presets_module
from checkers_experiments.training.presets import code_files, presets
from checkers_experiments.training.run_folder import RunFolder
from tests.experiments.training.tiny import flags, rows, tiny

RELEASED = Path(__file__).parent / "run_format_1"
SIZES = [flag for flag in flags() if not flag.startswith("--steps")]
MARK = "from pathlib import Path\nPath(__file__).with_suffix('.ran').touch()\n"
LEARNER = """
from checkers_agents.learners.registry import LEARNERS
class Mine(LEARNERS["alphazero"]): pass
"""
AGENT = """
class First:
    def choose(self, board): return board.legal_moves()[0]
def make_agent(): return First()
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `checkers train` in an empty folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(text, *more, status=0):
        returned = main(["train", *text.split(), *more])
        printed = "".join(capsys.readouterr())
        assert returned == status, printed
        return printed

    return run


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def steps(run):
    return rows(Path(run))[-1]["steps"]


def test_edits_to_the_named_file_count_and_the_first_flags_do_not(command):
    Path("exp.toml").write_text('extends = "quick"\nsteps = 256\nseed = 1\nmonitor.pairs = 3')
    command("exp.toml --seed 5 --optimizer.learning-rate 0.001", *SIZES)
    edit("exp.toml", "256", "512")
    edit("exp.toml", "monitor.pairs = 3", "")
    assert "Changing steps from 256 to 512" in command("exp.toml --resume")
    config = load_config("runs/exp/config.toml")
    assert (config.seed, config.optimizer.learning_rate, config.monitor.pairs) == (5, 0.001, 16)
    command("exp.toml --resume --steps 768")
    assert "Changing" not in command("exp.toml --resume")
    assert steps("runs/exp") == 768

    edit("exp.toml", "seed = 1", "seed = 2\nlearner.reuse = 3")
    refusal = command("exp.toml --resume", status=2)
    assert "seed from 5 to 2" in refusal and "learner.reuse from 1.5 to 3.0" in refusal


def test_edits_to_the_runs_own_config_are_applied_or_refused_and_never_erased(command):
    command("--steps 256", *SIZES)
    config = Path("runs/quick/config.toml")
    edit(config, "steps = 256", "steps = 512  # longer")
    command("--resume runs/quick")
    assert steps("runs/quick") == 512 and "# longer" in config.read_text()
    edit(config, "width = 16", "width = 32")
    assert "network.width from 16 to 32" in command("--resume runs/quick", status=2)
    assert "width = 32" in config.read_text()


def test_another_preset_is_refused(command):
    command("ppo --run-dir D --steps 256", *SIZES)
    assert "learner.name from 'ppo' to 'dqn'" in command("dqn --resume --run-dir D", status=2)
    command("ppo --resume --run-dir D --steps 512")
    command("--run-dir E --steps 256", *SIZES)
    assert "network.body from 'gated' to 'mlp'" in command("plain --resume --run-dir E", status=2)


def test_a_preset_that_a_release_changes_is_no_edit(command, monkeypatch):
    Path("exp.toml").write_text('extends = "quick"')
    command("exp.toml --steps 256", *SIZES)
    later = Path(shutil.copy(presets()["quick"], "later")).rename("quick.toml").absolute()
    edit(later, "reuse = 1.5", "reuse = 2.5")
    for module in (presets_module, planning):
        monkeypatch.setattr(module, "presets", lambda: {"quick": later})
    assert load_config("exp.toml").learner.reuse == 2.5
    for text in ("--resume runs/exp", "exp.toml --resume", "quick --resume --run-dir runs/exp"):
        assert "Changing" not in command(text)


def test_a_kill_before_the_config_is_written_is_no_edit(tmp_path, monkeypatch):
    train(tiny(steps=256), tmp_path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(RunFolder, "describe", lambda *_: 1 / 0)
        resume(tmp_path, {"steps": 512})
    older = (tmp_path / "config.toml").read_text()
    assert "steps = 256" in older
    assert resume(tmp_path).counters.steps == 512
    (tmp_path / "config.toml").write_text(older)  # now it is one
    assert resume(tmp_path).config.steps == 256


def test_a_released_run_resumes_with_its_edits(command):
    shutil.copytree(RELEASED, "old")
    assert "learner.name" in command("dqn --resume --run-dir old", status=2)
    assert "variant" in command("russian --resume --run-dir old", status=2)
    edit("old/config.toml", "\nsteps = 16", "\nsteps = 24")
    command("american6 --resume --run-dir old")
    assert steps("old") == 24


def test_changed_start_positions_are_refused(command):
    Path("starts.txt").write_text("W:W18:B6,14\n")
    command("--steps 256 --starts.file starts.txt", *SIZES)
    Path("starts.txt").write_text("W:W18:B6,15\n")
    assert "starts.file" in command("--resume --steps 512", status=2)
    Path("starts.txt").write_text("W:W18:B6,14\n\n", encoding="utf-16")
    command("--resume --steps 512")


def test_the_first_command_resumes_once_its_first_weights_are_gone(command):
    train(tiny(steps=1), "first")
    Path("exp.toml").write_text('extends = "quick"\ninit = "first"')
    command("exp.toml --steps 256", *SIZES)
    shutil.rmtree("first")
    command("exp.toml --resume --steps 512")


@pytest.mark.parametrize(
    ("key", "code"), [("learner.name", LEARNER), ("monitor.opponents", AGENT)], ids=["own", "foe"]
)
def test_code_runs_only_if_it_is_named_or_trusted(key, code, command, tmp_path, monkeypatch):
    Path("first.py").write_text(code)
    command(f"--run-dir D --steps 256 --{key} first.py", *SIZES)
    # As a stranger would send it: the state names a file that this process has never loaded.
    Path("theirs.py").write_text(MARK + code)
    folder = RunFolder(tmp_path / "D")
    snapshot = folder.read_snapshot()
    theirs = str(tmp_path / "theirs.py")
    snapshot.settings[key] = [theirs] if key.endswith("opponents") else theirs
    snapshot.write(folder.state)
    folder.config.unlink()

    for text in ("--resume D", "--resume D --steps 512", "quick --resume --run-dir D"):
        refusal = command(text, status=2)
        assert theirs in refusal and "--trust-code" in refusal
    command("--resume D --learner.name ppo", status=2)
    with pytest.raises(ValueError, match="trust_code=True"):
        resume("D")
    with pytest.raises(SystemExit, match="0"):
        command("--resume D --help")
    assert main(["plot", "D", "--names"]) == 0
    assert not Path("theirs.ran").exists()

    command(f"--resume D --{key} theirs.py")
    assert Path("theirs.ran").exists()
    assert "--trust-code" in command("--resume D", status=2)  # its config.toml is not named
    command("D/config.toml --resume --run-dir D")
    monkeypatch.chdir("D")
    command("--resume . --trust-code --steps 512")
    assert resume(".", {"steps": 768}, trust_code=True).counters.steps == 768


def test_networks_files_count_as_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("net.py", "other.py"):
        Path(name).touch()
    own = {"network.name": "net.py", "monitor.opponents": ["random", "a:Network=other.py,sims=2"]}
    config = load_config("quick", own)
    assert config.network.name == str(tmp_path / "net.py")
    assert config.monitor.opponents[1] == f"a:network={tmp_path / 'other.py'},sims=2"
    assert config.monitor.opponent_labels == ("random", "a:network=other.py,sims=2")
    assert code_files(own) == {tmp_path / "net.py", tmp_path / "other.py"}


def test_a_networks_options_survive_a_resume_and_cannot_change(command):
    Path("net.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def forward(self, observations):\n"
        "        out = super().forward(observations.flatten(1))\n"
        "        return out[:, 1:], out[:, 0].tanh()\n"
        "def make_network(rules, nHeads): return Net(8 * 8 * 8, rules.num_actions + 1)"
    )
    command("--network.options.nHeads 2", *flags(steps=256, network__name="net.py"))
    assert "net.py" in command("--resume", status=2)
    command("--resume --steps 512 --network.name net.py")
    assert load_config("runs/quick/config.toml").network.options == {"nHeads": 2}
    refusal = command("--resume --trust-code network.options.nHeads=3", status=2)
    assert "network.options.nHeads from 2 to 3" in refusal
