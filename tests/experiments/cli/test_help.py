import re
import subprocess
import sys
from pathlib import Path

import pytest

from checkers_experiments.cli.main import COMMANDS, main
from checkers_experiments.training import load_config
from checkers_experiments.training.command_line import CommandLine

PROGRAM = """
import contextlib, sys
from checkers_experiments.cli.main import COMMANDS, main

def show_help(*arguments):
    with contextlib.suppress(SystemExit):
        assert main([*arguments, "--help"]) == 0

for arguments in ([], ["train"], ["train", "nnue"], ["train", "learner.name=muzero"]):
    show_help(*arguments)
assert not {"numba", "torch"} & sys.modules.keys()
for command in COMMANDS:
    show_help(command)
    assert "torch" not in sys.modules, command
"""
MINE = '''
from checkers_agents.learners import PPO

def make_network(rules, channels: int = 32, **others): ...

class Mine(PPO):
    class Config(PPO.Config):
        clip: float = 0.3
        bonus: float
        """The weight of
        my bonus, in %."""
'''


@pytest.fixture
def help_of(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(text):
        with pytest.raises(SystemExit, match="0"):
            main([*text.split(), "--help"])
        return capsys.readouterr().out

    return run


def flags_in(text):
    return re.findall(r"^  --([\w.-]+)", text, re.MULTILINE)


def test_no_help_imports_torch_and_that_of_train_not_even_numba():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--learner.unroll" in done.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_the_terminal_and_shows_no_python_defaults(command, help_of):
    text = help_of(command)
    assert max(map(len, text.splitlines()[1:])) <= 80  # tyro never wraps the usage
    assert not re.search("[{ ](None|False)[})]", text)


@pytest.mark.parametrize(
    ("arguments", "shown", "hidden"),
    [
        ("", "learner.search.candidates network.wdl", "learner.clip network.patterns"),
        ("", "network.name", "learner.search.exploration network.dynamics-blocks"),
        ("learner.search.rule=PUCT", "learner.search.exploration", "learner.search.candidates"),
        ("ppo", "learner.clip", "learner.search.rule network.action-values"),
        ("--learner.name klent", "learner.kl-weight network.action-values", "learner.clip"),
        ("muzero", "network.dynamics-blocks", "network.wdl learner.search.skip-forced"),
        ("nnue", "network.patterns learner.nodes", "network.blocks learner.low-precision"),
        ("imitation", "learner.data", "learner.games starts.file opponents.agents"),
        ("ppo --init champion", "network.buckets", "network.exposure"),
    ],
)
def test_train_shows_the_keys_of_its_learner_and_network(arguments, shown, hidden, help_of):
    flags = flags_in(help_of(f"train {arguments}"))
    assert flags[:3] == ["minutes", "steps", "variant"]
    assert len(flags) == len(set(flags))
    assert set(shown.split()) <= set(flags)
    assert set(hidden.split()).isdisjoint(flags)


@pytest.mark.parametrize("preset", ["quick", "ppo", "dqn", "muzero", "nnue", "imitation"])
def test_each_default_is_the_presets_and_can_be_typed_as_it_is_shown(preset, help_of):
    text = help_of(f"train {preset}")
    defaults = re.findall(r"^  (--[\w.-]+) .*\(default: (.*)\)$", text, re.MULTILINE)
    assert len(defaults) > 20
    given = CommandLine([word for flag, value in defaults for word in (flag, *value.split())])
    expected, typed = load_config(preset).as_layer(), given.changes(load_config(preset).as_layer())
    for key, value in typed.items():
        own = expected[key]
        if isinstance(own, tuple):
            assert value == list(map(str, own))
        elif isinstance(own, bool | str):
            assert value == str(own).lower()
        else:
            assert float(value) == pytest.approx(own, rel=1e-5)


def test_train_shows_the_keys_of_a_users_files(help_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    text = help_of("train --learner.name mine.py --network.name mine.py")
    for entry in (
        "--learner.bonus FLOAT\n      The weight of my bonus, in %. This option is required.",
        "--learner.clip FLOAT (default: 0.3)\n      The clipping range",
        "--network.options.channels INT (default: 32)",
        "--network.options.NAME VALUE",
    ):
        assert entry in text
    assert "network.width" not in flags_in(text)
