"""Outside engines as agents, and the hooks of agents that keep state."""

import json
import re
import sys
from pathlib import Path

import psutil
import pytest

from checkers_agents import AgentError, describe, load_agent
from checkers_agents.hub import protocol
from checkers_agents.runtime.command_lines import join_command
from checkers_env import Board, get_rules, read_pdn
from checkers_experiments.benchmark import Suite
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match
from checkers_experiments.tournament import play_tournament
from checkers_experiments.training import load_config
from tests.experiments.benchmark.support import has_ended, wait_until

HOOKED = """
from pathlib import Path

class Hooked:
    description = "Hooked 1.0"

    def note(self, word):
        with Path(__file__).with_name("calls").open("a") as file:
            file.write(word)

    def choose(self, board):
        self.note("m")
        return board.legal_moves()[0]

    def start_game(self, board):
        self.note("(")

    def end_game(self, board):
        self.note(")" if board.outcome() else "?")

    def close(self):
        self.note(".")

def make_agent():
    return Hooked()
"""


def engine(log, fault="none", after=10**6, options=""):
    words = sys.executable, Path(__file__).with_name("fake_engine.py"), log, fault, after
    return f"hub:command={join_command(map(str, words))}{options}"


def assert_no_process_is_left(log):
    for pid in map(int, log.read_text().splitlines()[0].split()):
        wait_until(lambda pid=pid: not psutil.pid_exists(pid) or has_ended(psutil.Process(pid)), 10)


def test_positions_and_moves_are_spelt_as_in_the_protocols_text():
    rules = get_rules("international")
    assert protocol.position_text(Board(rules)) == "W" + "b" * 20 + "e" * 10 + "w" * 20
    board = protocol.read_position(rules, "BeeeWWeeeeeeeeeeeeeeeeeeeweeeeeeeeewweBeeeeeeeeeBee")
    for text in ("38-15", "5-41", "48-26"):
        board.push(protocol.read_move(board, text))
    board = Board.from_fen("W:W28:B23,14", rules)
    assert protocol.move_text(board.legal_moves()[0]) == "28x10x14x23"
    assert str(protocol.read_move(board, "28x10x23x14")) == "28x19x10"
    said = protocol.parse('  id name=Scan author="Fabien Letouzey" infinite empty=""')
    assert said == (
        "id",
        {"name": "Scan", "author": "Fabien Letouzey", "infinite": "", "empty": ""},
    )


def test_a_match_tells_the_engine_of_each_game_and_ends_it(tmp_path):
    log = tmp_path / "Log; touch x"
    match = play_match(engine(log, options=",depth=3,tt_size=20"), "random", "american6", pairs=2)
    lines = log.read_text().splitlines()[1:]
    assert match.games == lines.count("new-game") == 4
    assert lines[:3] == ["hub", "set-param name=tt-size value=20", "init"] and lines[-1] == "quit"
    assert {lines[n + 1] for n, line in enumerate(lines) if line == "new-game"} == {"ping"}
    assert {lines[n - 1] for n, line in enumerate(lines) if line == "go think"} == {"level depth=3"}
    assert_no_process_is_left(log)


def test_the_engine_is_given_the_moves_that_could_repeat(tmp_path):
    agent, board = load_agent(engine(tmp_path / "log")), Board.from_fen("B:WK18:BK1,2", "american6")
    for move in ("2-6", "18-15", "1-4"):
        board.push(move)
    agent.choose(board)
    del agent
    assert 'pos pos=WBeeeebeeeeeeeeeeeW moves="18-15 1-4"' in (tmp_path / "log").read_text()
    assert_no_process_is_left(tmp_path / "log")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("dies", "out of memory; it ended with status 1"),
        ("hangs", "sent no 'done' within 5 s"),
        ("floods", "flooded its output"),
        ("never ends a line", "flooded its output"),
        ("complains", "says: bad position"),
        ("cheats", "'1-1' is illegal"),
    ],
)
def test_a_bad_engine_is_named_and_the_games_so_far_are_kept(fault, cause, tmp_path):
    Board("american6").push("5-8")  # so that the engine finds its kernels compiled
    name = engine(tmp_path / "log", fault, 30, ",timeout=5" * (fault == "hangs"))
    with pytest.raises(AgentError, match=r"^hub:command=.*until then") as error:
        play_match(name, "random", "american6", pdn=tmp_path / "games.pdn")
    assert cause in str(error.value)
    tally = sum(map(int, str(error.value).rpartition(": ")[2].split(",")))
    assert len(list(read_pdn(tmp_path / "games.pdn"))) == tally > 0
    assert_no_process_is_left(tmp_path / "log")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hub", "needs a command"),
        ("hub:command=./no-such-engine hub", "no program './no-such-engine'"),
        (engine("log", options=",seconds=0"), "seconds must be above 0"),
        (engine("log", options=",cwd=nowhere"), "no folder nowhere"),
        (engine("log", options=",cwd=.,tt_sise=3"), "did you mean 'tt_size'"),
    ],
)
def test_bad_names_are_refused(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((ValueError, OSError), match=cause):
        load_agent(name).choose(Board("american6"))


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("book=1", "book must be true or false, not 1"),
        ("tt_size=31", "tt_size must be a whole number from 16 up to 30, not 31"),
        ("tt_size=15", "from 16"),
        ("book_ply=2.5", "book_ply must be a whole number, not 2.5"),
        ("book_ply=true", "whole number"),
        ("contempt=nan", "contempt must be a number from -1 up to 1"),
        ("style=mad", "style must be calm or wild, not mad"),
    ],
)
def test_a_value_that_the_engine_rules_out_is_never_sent(option, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        load_agent(engine(tmp_path / "log", options=f",{option}")).choose(Board("american6"))
    assert "set-param" not in (tmp_path / "log").read_text()


def test_values_are_spelt_as_the_engine_declares_them(tmp_path):
    options = ",book=False,tt_size=2e1,contempt=-0.5,style=Wild"
    load_agent(engine(tmp_path / "log", options=options)).choose(Board("american6"))
    sent = re.findall("set-param .* value=(.*)", (tmp_path / "log").read_text())
    assert sorted(sent) == ["-0.5", "20", "false", "wild"]


@pytest.mark.parametrize(
    ("options", "aids"),
    [("", ("opening book",)), (",book=false,bb_size=4", ("endgame bitbases",))],
)
def test_a_book_and_bitbases_are_aids(options, aids, tmp_path):
    name = engine(tmp_path / "log", options=options)
    assert play_match(name, "random", "american6", pairs=1).aids_a == aids
    assert load_agent(name).aids == aids  # before any move
    assert_no_process_is_left(tmp_path / "log")


@pytest.mark.slow
def test_a_tournament_lists_an_engines_aids(tmp_path):
    played = play_tournament([engine(tmp_path / "log"), "random"], "american6", pairs=1, workers=0)
    assert {row.aids for row in played.standings} == {("opening book",), ()}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("lacks a file", "says: unable to open data/eval / giving up; it sent no 'ready'"),
        ("ignores ping", "sent no 'pong'"),
        ("complains", "says: bad position"),
    ],
)
def test_the_engines_own_error_comes_first(fault, cause, tmp_path):
    name = engine(tmp_path / "log", fault, 0, ",timeout=2")
    with pytest.raises(AgentError) as error:
        play_match(name, "random", "american6", pairs=1)
    assert str(error.value).startswith(f"{describe(load_agent(name))}: the engine {cause}")


def test_the_figures_of_the_latest_search_are_kept(tmp_path):
    agent, board = load_agent(engine(tmp_path / "log")), Board.from_fen("B:WK18:BK1,2", "american6")
    agent.choose(board)
    assert agent.last_search == {"score": -0.25, "depth": 2, "nodes": 9}
    board.push("1-4")
    agent.choose(board)  # after a king's move this engine gives no info
    assert agent.last_search == {}


def test_a_match_records_the_engines_search_after_its_moves(tmp_path):
    path = tmp_path / "games.pdn"
    play_match(engine(tmp_path / "log"), "random", "american6", 1, max_plies=4, pdn=path)
    for game in read_pdn(path):
        board, movers = game.start(), []
        for move in game.moves:
            movers.append(game.tags[board.turn.title()])
            board.push(move)
        assert game.notes and all(movers[ply - 1].startswith("hub:") for ply in game.notes)
        assert {notes[0].text for notes in game.notes.values()} == {"score -0.25, depth 2, nodes 9"}


def test_no_settings_start_an_engine(tmp_path):
    name = engine(tmp_path / "log").replace("hub:", " Hub:")
    for key in ("monitor.opponents", "opponents.agents"):
        with pytest.raises(ValueError, match="cannot start an external engine"):
            load_config("ppo", {key: [name]})
    with pytest.raises(ValueError, match="cannot start an external engine"):
        Suite(algorithms=["ppo"], steps=1, evaluation={"opponents": [name]})
    assert not (tmp_path / "log").exists()


def test_an_agent_with_hooks_plays_one_game_at_a_time_and_is_closed_once(tmp_path, capsys):
    (tmp_path / "hooked.py").write_text(HOOKED)
    agent = str(tmp_path / "hooked.py")
    assert main(["match", agent, "random", "--variant", "american6", "--pairs", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["a"] == "Hooked 1.0"
    assert (tmp_path / "calls").read_text().replace("m", "") == "()()()()."
    own = load_agent(agent)
    play_match(own, "random", "american6", pairs=1)
    assert describe(own) == "Hooked 1.0" and (tmp_path / "calls").read_text().endswith("m)")


def test_a_description_hides_neither_the_file_nor_a_changed_bot(tmp_path):
    (tmp_path / "hooked.py").write_text(HOOKED.replace("[0]", "[99]"))
    with pytest.raises(AgentError, match=r"hooked\.py failed"):
        play_match(tmp_path / "hooked.py", "random", pairs=1)
    (tmp_path / "bot.py").write_text(
        "from checkers_agents import Random\nclass Mine(Random): pass\nmake_agent = Mine"
    )
    assert describe(load_agent(tmp_path / "bot.py")).endswith("bot.py")
