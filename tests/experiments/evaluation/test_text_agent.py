"""A language model as an agent, and its illegal moves in the reports."""

import json
import re

import gymnasium
import numpy as np
import pytest
from rich.console import Console

from checkers_agents import AgentError, TextAgent
from checkers_env import Board, IllegalMoveError, TextEnv, choose_moves
from checkers_experiments.cli.main import main
from checkers_experiments.dataset import write_dataset
from checkers_experiments.evaluation import evaluate, play_match
from checkers_experiments.evaluation.reports import evaluation_table
from checkers_experiments.exam import exam_table, take_exam
from checkers_experiments.tournament import play_tournament, standings_table


class Model:
    """It gives `slips` illegal replies in each turn, and then the first legal move."""

    def __init__(self, slips=0):
        self.slips, self.batches, self.illegal = slips, [], 0

    def __call__(self, prompts):
        self.batches.append(prompts)
        return list(map(self.reply, prompts))

    def reply(self, prompt):
        if prompt.count("was refused") < self.slips:
            self.illegal += 1
            return "I play 1-2."
        return "Final answer: " + re.search(r"Legal moves: ([\w-]+)", prompt)[1]

    @property
    def answers(self):
        return sum(map(len, self.batches)), self.illegal


class FirstMove:
    def choose(self, board):
        return board.legal_moves()[0]


def shown(table):
    with (console := Console(width=200)).capture() as capture:
        console.print(table)
    return " ".join(capture.get().split())


def test_it_plays_whole_turns_for_many_games_at_once():
    match = play_match(TextAgent(model := Model()), "random", "russian", pairs=8)
    twin = play_match(FirstMove(), "random", "russian", pairs=8)
    assert [game.actions for game in match.played] == [game.actions for game in twin.played]
    assert any(len(move.captures) > 1 for game in match.played for move in game.moves)
    assert max(map(len, model.batches)) >= 8
    assert match.answers_a == twin.answers_a == model.answers and not model.illegal


def test_only_the_refused_are_asked_again_and_told_why():
    batches, replies = [], iter([["11-15", "11-18", "?"], ["9-13", "22-18"], ["12-16"]])
    agent = TextAgent(lambda prompts: batches.append(prompts) or next(replies), prompt=Board.fen)
    assert list(map(str, choose_moves(agent, [Board()] * 3))) == ["11-15", "9-13", "12-16"]
    assert batches[0] == [Board().fen()] * 3 and list(map(len, batches)) == [3, 2, 1]
    assert "'11-18' is illegal: there is nothing to jump on 15" in batches[1][0]
    assert "chooses no move" in batches[2][0] and "the piece on 22 is white" in batches[2][0]


def test_each_side_has_its_own_rate():
    a, b = Model(slips=2), Model(slips=1)
    match = play_match(TextAgent(a), TextAgent(b), "american6", pairs=2)
    assert (match.answers_a, match.answers_b) == (a.answers, b.answers)
    assert (match.answers_a.illegal_rate, match.answers_b.illegal_rate) == (2 / 3, 1 / 2)
    assert "forfeit" not in match.endings and match.aids_a == ("2 retries per turn",)


@pytest.mark.parametrize("retries", [0, 2])
def test_it_forfeits_when_its_retries_run_out(retries):
    agent = TextAgent(Model(slips=3), retries)
    match = play_match("random", agent, pairs=2, openings=[Board()])
    assert (match.wins, match.illegal_b, match.endings) == (4, 4, {"forfeit": 4})
    assert match.answers_b == (4 * (retries + 1),) * 2 and match.answers_a == (2, 0)
    with pytest.raises(IllegalMoveError, match="forfeits: '1-2' is illegal"):
        agent.choose(Board())
    with pytest.raises(IllegalMoveError, match="forfeited in"):
        choose_moves(agent, [Board()])


def test_an_environment_pays_the_learner_for_its_forfeit():
    env = TextEnv(opponent=TextAgent(Model(slips=3)), seat=0)
    env.reset()
    prompt, reward, terminated, *_ = env.step("11-15")
    assert (reward, terminated) == (1, True) and "White played an illegal move" in prompt
    assert env.board().outcome().winner == "black"
    envs = gymnasium.make_vec("checkers_env/American-v0", 2, opponent=TextAgent(Model(3)), seat=0)
    _, rewards, terminated, *_ = envs.step(envs.reset()[0]["action_mask"].argmax(axis=1))
    assert rewards.tolist() == [1, 1] and terminated.all()


def test_a_dataset_keeps_no_row_for_a_forfeit(tmp_path):
    model = Model()
    agent = TextAgent(lambda prompts: ["?" if "as White" in p else model.reply(p) for p in prompts])
    write_dataset(agent, tmp_path / "games.npz", 5, random_plies=0)
    with np.load(tmp_path / "games.npz") as rows:
        assert (rows["action"] >= 0).all() and (rows["result"] == 1).all()


def test_every_report_gives_the_rate():
    agent = TextAgent(Model(slips=1), name="slips")
    rating = evaluate(agent, "american6", pairs=1, bots_only=True)
    exam = take_exam(agent, "american6", positions=2, pieces=3)
    tournament = play_tournament([agent, "random"], "american6", pairs=1, workers=0)
    standing = next(row for row in tournament.to_dict()["standings"] if row["agent"] == "slips")
    for record in rating.to_dict(), exam.to_dict(), standing:
        assert record["answers"]["illegal_rate"] == 0.5
    for table in evaluation_table(rating), exam_table(exam), standings_table(tournament):
        assert shown(table).count("Illegal moves: 50.0%") == 1


@pytest.fixture
def mute(tmp_path):
    (file := tmp_path / "mute.py").write_text(
        "from checkers_agents import TextAgent\n"
        "def make_agent(): return TextAgent(lambda prompts: [''] * len(prompts))"
    )
    return str(file)


def test_its_forfeit_is_not_shown_as_a_resignation(mute, capsys):
    assert main(["play", mute, mute, "--watch", "--terminal"]) == 2
    shown, error = capsys.readouterr()
    assert "gave no legal move" in error and "resign" not in shown


def test_the_command_takes_it_from_a_file(mute, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    command = ["match", mute, "random", "--pairs", "1", "--move-timeout", "inf"]
    assert main([*command, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["answers_a"] == {"total": 6, "illegal": 6, "illegal_rate": 1}
    assert main(command) == 0
    assert "A 100.0% (6 of 6 answers), with 2 of its games forfeited" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("complete", "message"),
    [
        (lambda prompts: "11-15", "must return a list of replies"),
        (lambda prompts: [], "gave 0 replies to 1 prompts"),
        (lambda prompts: [None], "a reply is text, not None"),
        (lambda prompts: 1 / 0, "failed in B:W21.*ZeroDivisionError"),
    ],
)
def test_a_fault_in_the_function_stops_the_match(complete, message):
    with pytest.raises(AgentError, match=message):
        play_match(TextAgent(complete), "random", openings=[Board()], illegal="forfeit")


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="complete must be a function"):
        TextAgent("gpt")
    with pytest.raises(ValueError, match="retries must be"):
        TextAgent(Model(), retries=1.5)
