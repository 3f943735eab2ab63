"""`checkers hub`."""

import subprocess
import sys
import time
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

import numpy as np
import pytest

from checkers_agents import AgentError, AlphaBeta, ModelAgent, load_agent
from checkers_agents.hub.protocol import parse, read_move
from checkers_agents.loading.players import as_player
from checkers_agents.players.spec import AgentSpec
from checkers_agents.runtime.command_lines import join_command
from checkers_env import Board, get_rules
from checkers_env.playing.decision import Limits
from checkers_experiments.evaluation import play_match
from checkers_experiments.hub_engine.session import Session
from checkers_experiments.hub_engine.thinking import limits_of, think

COMMAND = [sys.executable, "-m", "checkers_experiments", "hub"]


class Conversation:
    def __init__(self, name, variant="international"):
        self.heard, self.said, self.agent = SimpleQueue(), SimpleQueue(), load_agent(name)
        session = Session(
            as_player(self.agent), AgentSpec.parse(name), get_rules(variant), self.said.put
        )
        Thread(target=session.serve, args=(iter(self.heard.get, None), list), daemon=True).start()

    def ask(self, lines, last):
        for line in lines.split(";"):
            self.heard.put(line)
        answers = {}
        while last not in answers:
            answers.update([parse(self.said.get(timeout=120))])
        return answers


def test_pydraughts_client_plays_a_whole_game():
    draughts = pytest.importorskip("draughts")
    from draughts.engine import HubEngine, Limit

    script = Path(sys.executable).with_name("checkers")  # the client would follow python's link
    engine, board = HubEngine([str(script), "hub", "alphabeta"]), draughts.Board("standard")
    try:
        engine.init()
        assert "normal" in engine.variants
        while not board.is_over():
            if board.turn == draughts.WHITE:
                board.push(engine.play(board, Limit(depth=4), ponder=False).move)
            else:
                board.push(board.legal_moves()[0])
        engine.ping()
        engine.quit()
        assert engine.p.wait(30) == 0
    finally:
        engine.p.kill()
        engine.p.communicate()
    assert board.winner() == draughts.WHITE


@pytest.mark.parametrize("variant", ["russian", "turkish", "international:giveaway=true"])
def test_through_both_ends_an_agent_plays_as_it_does_directly(variant):
    through = f"hub:command={join_command([*COMMAND, 'alphabeta'])},depth=2"
    one, other = (
        play_match(a, "alphabeta:depth=1", variant, 2) for a in (through, "alphabeta:depth=2")
    )
    assert [game.moves for game in one.played] == [game.moves for game in other.played]


def test_a_long_search_answers_ping_and_stop():
    engine = Conversation("alphabeta")
    engine.ask("hub;init", "ready")
    assert engine.ask("pos;level depth=24;go think;ping", "pong").keys() == {"pong"}
    started, answers = time.monotonic(), engine.ask("stop", "done")
    assert time.monotonic() - started < 10 and int(answers["info"]["depth"]) < 24
    assert engine.ask("level nodes=500;go think", "done")["info"]["nodes"] == "500"


def test_info_gives_the_principal_variation():
    engine, board = Conversation("champion"), Board("international")
    answers = engine.ask("pos;level nodes=5000;go think", "done")
    line = answers["info"]["pv"].split()
    assert line[0] == answers["done"]["move"] and len(line) >= 5
    for text in line:
        board.push(read_move(board, text))


def test_another_variant_is_another_game():
    used, fresh = Conversation("champion", "brazilian"), Conversation("champion", "russian")
    for _ in range(3):
        used.ask("pos;level nodes=5000;go think", "done")
    used.ask("set-param name=variant value=russian;ping", "pong")
    for _ in range(2):
        one, other = (e.ask("pos;level nodes=5000;go think", "done")["info"] for e in (used, fresh))
        assert one | {"time": 0} == other | {"time": 0}


@pytest.mark.parametrize("shift", [0, 1])
def test_a_line_that_is_illegal_or_not_of_the_move_is_left_out(shift):
    class Careless(AlphaBeta):
        def choose_actions(self, games):
            actions = super().choose_actions(games)
            self.last_line = [int(actions[0]) + shift, 10**6, *self.last_line]
            return actions

    move, info = think(as_player(Careless(depth=3)), Board(), None, np.array([0]))
    assert info["pv"] == str(move)


@pytest.mark.parametrize(
    ("level", "is_average"),
    [("time=60", True), ("time=60 moves=3", False), ("time=60 move-time=1", False), ("", False)],
)
def test_only_a_clock_with_time_to_spare_is_managed(level, is_average):
    assert limits_of(parse(f"level {level}").arguments).is_average == is_average


def test_the_seconds_are_for_a_whole_turn():
    class Timed(AlphaBeta):
        def choose_actions(self, games):
            given.append(self.seconds)
            return super().choose_actions(games)

    given, board = [], Board.from_fen("W:WK23:B9,10,11,18,19")
    think(as_player(Timed()), board, Limits(seconds=0.2), np.zeros(1, int))
    assert len(given) > 1 and given[0] <= 0.2 and given[1] < given[0]


def test_it_ends_with_its_input_even_if_the_agent_hangs(tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import time\nclass Stuck:\n  def choose(self, board): print('done'); time.sleep(600)\n"
        "make_agent = Stuck"
    )
    command = [*COMMAND, str(tmp_path / "stuck.py")]
    ended = subprocess.run(command, input=b"go think\nping\n", capture_output=True, timeout=120)
    assert ended.stdout == b"pong\n"


def test_a_win_is_scored_as_scan_does():
    engine = Conversation("alphabeta", "american6")
    answers = engine.ask("pos pos=WbeeeeeWeeeeeeeeeeW;level depth=6;go analyze", "done")
    assert 99 < float(answers["info"]["score"]) < 100


@pytest.mark.parametrize(
    "line", ["pos pos=Wbbb", 'pos moves="32-28 32-28"', f"pos pos=W{'e' * 49}b"]
)
def test_after_a_bad_position_no_other_is_searched(line):
    engine = Conversation("random")
    answers = engine.ask(f"nonsense x=1;;pos;{line};go think", "done")
    assert answers["done"] == {} and answers["error"]["message"]
    assert engine.ask("pos;go think", "done")["done"]["move"]


@pytest.mark.parametrize(
    ("name", "sign"),
    [("normal", 1), ("standard", 1), ("fromPosition", 1), ("losing", -1), ("antidraughts", -1)],
)
def test_lidraughts_names_choose_the_rules(name, sign):
    takes_the_last_piece = "W" + "e" * 22 + "b" + "e" * 3 + "www" + "e" * 21
    answers = Conversation("alphabeta", "russian").ask(
        f"set-param name=variant value={name};pos pos={takes_the_last_piece};level depth=2;go",
        "done",
    )
    assert "error" not in answers and sign * float(answers["info"]["score"]) > 99


@pytest.mark.parametrize(
    ("agent", "variant"), [("random", "frisian"), ("random", "bt"), ("champion", "losing")]
)
def test_no_move_is_played_after_a_refused_variant(agent, variant):
    engine = Conversation(agent)
    engine.ask(f"set-param name=variant value={variant}", "error")
    answers = engine.ask("new-game;pos;level depth=1;go think", "done")
    assert answers["done"] == {} and "error" in answers
    assert engine.ask("set-param name=variant value=normal;go think", "done")["done"]["move"]


def test_derived_rules_are_declared_and_kept():
    engine = Conversation("random", "american:giveaway=true,ply_limit=50")
    declared = engine.ask("hub", "wait")["param"]
    assert declared["value"] == declared["values"] == "american:giveaway:true,ply_limit:50"
    assert engine.ask(f"set-param name=variant value={declared['value']};go", "done")["done"]
    assert not engine.ask("set-param name=variant value=american;go", "done")["done"]


@pytest.mark.slow
def test_a_giveaway_engine_enters_only_a_giveaway_match():
    giveaway = "american6:giveaway=true"
    name = f"hub:command={join_command([*COMMAND, 'random', '--variant', giveaway])}"
    assert play_match(name, "random", giveaway, 1).games == 2
    with pytest.raises(AgentError, match="plays american6:giveaway:true, and not american6"):
        play_match(name, "random", "american6", 1)


def test_the_levels_of_one_search_add_up_and_a_bad_one_gets_no_move():
    engine = Conversation("alphabeta")
    assert engine.ask("level depth=2;level move-time=3;go think", "done")["info"]["depth"] == "2"
    assert engine.ask("level depth=deep;go think", "done")["done"] == {}
    assert engine.ask("level nodes=5000;go think", "done")["info"]["nodes"] == "5000"


def test_a_network_takes_nodes_as_simulations_and_offers_only_its_own_rules(monkeypatch):
    def choose_actions(agent, games, choose=ModelAgent.choose_actions):
        budgets.append(agent.budget.simulations)
        return choose(agent, games)

    budgets = []
    monkeypatch.setattr(ModelAgent, "choose_actions", choose_actions)
    engine = Conversation("pretrained", "american")
    assert {"american", "normal"} <= set(engine.ask("hub", "wait")["param"]["values"].split())
    assert (
        "cannot play"
        in engine.ask("set-param name=variant value=pool", "error")["error"]["message"]
    )
    for variant in ("american", "normal"):
        engine.ask(f"set-param name=variant value={variant};level nodes=7;go think", "done")
    assert budgets == [7, 7] and engine.agent.budget.simulations == 64


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("level move-time=0.5", (None, None, 0.5)),
        ("level moves=10 time=20", (None, None, 2)),
        ("level moves=1 time=20", (None, None, 10)),
        ("level time=-1 inc=2", (None, None, 0.5)),
        ("level depth=3 nodes=1e3", (3, 1000, None)),
        ("level infinite", (None, None, 1)),
    ],
)
def test_levels(line, level):
    assert limits_of(parse(line).arguments)[:3] == level
