"""Users' names, in piped output and in command lines."""

import io
import shutil
import sys
from pathlib import Path

import pytest

from checkers_agents import load_agent
from checkers_agents.runtime import command_lines
from checkers_agents.runtime.command_lines import join_command, split_command
from checkers_experiments.cli.main import main
from checkers_experiments.training import loop

AGENT = """
from checkers_agents import Random

def make_agent():
    print("ход")
    return Random()
"""


@pytest.fixture
def as_on_windows(monkeypatch):
    monkeypatch.setattr(command_lines, "_ON_WINDOWS", True)


@pytest.mark.parametrize(("chosen", "expected"), [("", "агент"), ("cp1252", r"\u0430\u0433")])
def test_piped_output_takes_a_name_in_any_script(chosen, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    Path("агент.py").write_text(AGENT, "utf-8")
    assert main(["match", "агент.py", "random", "--pairs", "1", "--move-timeout", "inf"]) == 0
    pipe.flush()
    assert expected.encode() in pipe.buffer.getvalue()


@pytest.mark.parametrize(
    ("on_windows", "line", "words"),
    [
        (True, r'"C:\My Engines\e.exe" hub', [r"C:\My Engines\e.exe", "hub"]),
        (
            True,
            r'\\host\e.exe "O' + "'" + r'Brien\#1" "R&D"',
            [r"\\host\e.exe", r"O'Brien\#1", "R&D"],
        ),
        (False, r"'/my engines/e' 'a\b' hub", ["/my engines/e", r"a\b", "hub"]),
    ],
)
def test_commands_are_quoted_as_the_systems_shell_does(on_windows, line, words, monkeypatch):
    monkeypatch.setattr(command_lines, "_ON_WINDOWS", on_windows)
    assert split_command(line) == words and join_command(words) == line


def test_hub_finds_a_program_whose_path_is_quoted(tmp_path, as_on_windows):
    (folder := tmp_path / "My Engines").mkdir()
    program = shutil.copy(sys.executable, folder / "e.exe")
    assert load_agent(f'hub:command="{program}" hub')._words == [str(program), "hub"]


def test_the_resume_hint_suits_windows_shells(tmp_path, as_on_windows, monkeypatch, capsys):
    def stopped_after_a_save(_plan, folder, *_):
        folder.path.mkdir()
        folder.state.touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "run_plan", stopped_after_a_save)
    assert main(["train", "--run-dir", str(run := tmp_path / "my run")]) == 130
    assert capsys.readouterr().err.endswith(f'checkers train --resume --run-dir "{run}"\n')
