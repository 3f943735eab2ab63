"""`checkers play` from the command line, and the game in the terminal."""

import io
import os
import re
import signal
import socket
import subprocess
import sys

import pytest

from checkers_env import Board, read_pdn
from checkers_experiments.cli.main import main
from checkers_experiments.play.terminal import board_picture
from tests.experiments.play.support import Client


@pytest.fixture
def terminal(monkeypatch, capsys):
    def play(typed, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        assert main(["play", *arguments, "--terminal"]) == 0
        return capsys.readouterr().out

    return play


def test_a_game_is_played_to_its_end_and_saved(terminal, tmp_path):
    saved = tmp_path / "game.pdn"
    typed = ["9-13", "9x18", "moves", "9x27", "27-31", f"save {saved}", f"save {saved}"]
    shown = terminal(typed, "random", "--fen", "B:W14,23:B9")
    assert "a capture is available, and must be played: 9x18x27" in shown
    assert "the jump must go on" in shown
    assert "the game is over (Black wins: White has no pieces left)" in shown
    assert "already exists" in shown
    game = next(read_pdn(saved))
    assert ([str(move) for move in game.moves], game.result) == (["9x18x27"], "black")
    assert (game.tags["Black"], game.tags["White"]) == ("Human", "random")


def test_undo_takes_back_the_persons_move_and_a_resignation(terminal):
    typed = ["undo", "fen", "21-17", "fen", "resign", "undo", "fen", "undo", "fen"]
    shown = terminal(typed, "alphabeta:depth=1", "--color", "white")
    assert "you have no move to take back" in shown and "Black wins: White resigned" in shown
    first, second, after_resigning, after_undo = re.findall(r"[BW]:W\S+", shown)
    assert first == after_undo != second == after_resigning


def test_draw_offers_hints_and_misspelt_commands(terminal):
    shown = terminal(["hint", "drow", "draw", "quit", "fen"], "random", "--fen", "B:WK32:BK4")
    assert "Try 4-8" in shown and "did you mean 'draw'?" in shown
    assert "Draw: the players agreed" in shown and "B:WK32:BK4" not in shown


def test_a_game_that_is_left_unsaved_is_printed_once(terminal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for typed, records in [([], 1), (["quit"], 1), (["pdn"], 1), (["save ~game.pdn"], 0)]:
        assert terminal(["9-13", *typed], "random").count("1. 9-13") == records
    assert len(next(read_pdn(tmp_path / "~game.pdn")).moves) == 2


def test_a_game_that_is_over_from_the_start(terminal):
    shown = terminal(["9-13", "draw", "undo", "\x1b[2J1", "save \x1b/a"], "--fen", "B:W32:B")
    assert shown.count("the game is over (White wins") == 3 and "no move to take back" in shown
    assert "\x1b" not in shown


def test_two_agents_are_watched_to_the_end(terminal):
    shown = terminal([], "greedy", "random", "--watch", "--variant", "american6")
    game = next(read_pdn(io.StringIO(shown[shown.index("[Event") :])))
    assert (game.tags["Black"], game.tags["White"]) == ("greedy", "random")
    assert game.end().outcome() and len(game.moves) == shown.count(" plays ")


def test_an_agent_may_resign(terminal, tmp_path):
    (file := tmp_path / "meek.py").write_text(
        "class Meek:\n    def choose(self, board):\n        return 'resign'\nmake_agent = Meek"
    )
    assert "Black wins: White resigned" in terminal(["11-15"], str(file))


def test_an_agent_that_fails_leaves_the_record(capsys, tmp_path):
    agent = tmp_path / "broken.py"
    agent.write_text("class A:\n  def choose(self, board): return 1 / 0\nmake_agent = lambda: A()")
    assert main(["play", "alphabeta:depth=1", str(agent), "--watch", "--terminal"]) == 2
    shown, error = capsys.readouterr()
    assert 'broken.py", line 2' in error and "ZeroDivisionError" in error.splitlines()[-1]
    assert len(next(read_pdn(io.StringIO(shown[shown.index("[Event") :]))).moves) == 1


def test_the_board_names_its_squares_and_turns_round():
    board = Board.from_fen("B:WK18:B1", "american6")
    for flipped, top in [(False, ["1:b", "2:.", "3:."]), (True, ["18:W", "17:.", "16:."])]:
        assert board_picture(board, flipped, colour=False).plain.split()[:3] == top


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["alfabeta"], "did you mean 'alphabeta'?"),
        (["pretrained", "--variant", "pool"], "cannot play pool"),
        (["--fen", "B:W40"], "off the board"),
        (["--port", "70000"], "--port must be"),
        (["--watch", "--color", "black"], "cannot be used with --watch"),
    ],
)
def test_bad_options_are_one_line(capsys, arguments, cause):
    assert main(["play", *arguments, "--no-browser"]) == 2
    error = capsys.readouterr().err
    assert cause in error and error.count("\n") == 1


def test_a_port_in_use_is_one_line(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["play", "random", "--port", str(port), "--no-browser"]) == 2
    error = capsys.readouterr().err
    assert f"port {port} (address already in use)" in error and error.count("\n") == 1


def test_the_command_opens_the_page_and_stops_quietly():
    command = [sys.executable, "-m", "checkers_experiments", "play", "random", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"BROWSER": "echo"}, **pipes) as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            assert b"<title>Checkers</title>" in Client(url).send("GET", "/").body
            assert process.stdout.readline().strip() == url
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=600)[1]
            assert process.returncode == 0
        finally:
            process.kill()
