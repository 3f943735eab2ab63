import json
import os
import subprocess
import sys

import pytest

from checkers_experiments.cli.main import main

NOISY = """
import os
from checkers_agents import Random

def make_agent():
    print("from Python")
    os.system("echo from an engine")
    return Random()
"""


@pytest.mark.parametrize(
    "command",
    [
        "match noisy.py random",
        "evaluate noisy.py --no-exam",
        "tournament noisy.py random --workers 0",
    ],
)
def test_json_stands_alone_whatever_an_agent_prints(command, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "noisy.py").write_text(NOISY)
    assert main([*command.split(), "--variant", "american6", "--pairs", "1", "--json"]) == 0
    out, err = capfd.readouterr()
    assert json.loads(out)["variant"] == "american6"
    assert "from Python" in err and "from an engine" in err


def test_what_a_c_library_has_buffered_is_diverted_too():
    library = "ucrtbase" if os.name == "nt" else None
    script = (
        "import ctypes; from checkers_experiments.cli.streams import chatter_to_stderr\n"
        "print('before')\n"
        f"with chatter_to_stderr(strict=True): ctypes.CDLL({library!r}).puts(b'chatter')\n"
        "print('after')"
    )
    env = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=env)
    assert (done.stdout, done.stderr) == ("before\nafter\n", "chatter\n")


def test_an_error_that_quotes_a_file_cannot_steer_the_terminal(tmp_path, capsys):
    (tmp_path / "agent.py").write_text("raise ValueError('\\x1b[2J\\x9bgone')")
    assert main(["match", str(tmp_path / "agent.py"), "random"]) == 2
    error = capsys.readouterr().err
    assert "gone" in error and error.replace("\n", "").isprintable()
