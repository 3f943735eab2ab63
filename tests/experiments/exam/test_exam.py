"""The exam's positions and its marking, checked move by move through `Board`."""

import json
import sys
from hashlib import sha256

import numpy as np
import pytest
from rich.console import Console

from checkers_agents import AgentError, Random
from checkers_agents.tablebases import Tablebase
from checkers_env import VARIANTS, Board, get_rules
from checkers_experiments.cli.main import main
from checkers_experiments.exam import Mark, exam_table, take_exam
from checkers_experiments.exam.testset import CLASSICS, VERSION, build_test_set

AMERICAN = get_rules("american")


def boards(games):
    return [games.board(index) for index in range(len(games))]


class ByTables:
    """Plays the move at one place in the tables' ranking, a board at a time."""

    def __init__(self, place, pieces=4):
        self.place, self.tables = place, Tablebase.open("american", pieces)

    def choose(self, board):
        return str(list(self.tables.probe_moves(board))[self.place])


class Valuer(Random):
    def __init__(self, values):
        super().__init__()
        self.values = values


@pytest.mark.parametrize("variant", [*VARIANTS, "american:ply_limit=9"])
def test_the_choice_matters_and_wins_come_in_time(variant):
    rules = get_rules(variant)
    test_set, tables = build_test_set(rules, 3, 15), Tablebase.open(rules, 3)
    for games, result in (
        (test_set.wins, "win"),
        (test_set.draws, "draw"),
        (test_set.losses, "loss"),
    ):
        assert len({board.fen() for board in boards(games)}) == 15
        for board in boards(games):
            probe = tables.probe(board)
            assert probe.result == result and (probe.plies or 0) <= rules.ply_limit
            results = {probe.result for probe in tables.probe_moves(board).values()}
            assert result == "loss" or len(results) > 1


def test_the_first_positions_are_the_same_for_every_size_and_never_change():
    test_set = build_test_set(AMERICAN, 4, 200)
    fens = [
        b.fen() for games in (test_set.wins, test_set.draws, test_set.losses) for b in boards(games)
    ]
    # If this changes, so must the version.
    assert (VERSION, sha256(" ".join(fens).encode()).hexdigest()[:12]) == (1, "87411600e1d0")
    assert [board.fen() for board in boards(build_test_set(AMERICAN, 4, 10).draws)] == fens[200:210]


def test_classics_are_those_of_the_books_that_fit(reference):
    endings = json.loads((reference / "classic_endgames.json").read_text())
    fitting = {
        ending["fen"]
        for ending in endings
        if ending["result"] != "loss" and len(Board.from_fen(ending["fen"]).pieces()) <= 5
    }
    assert set(CLASSICS.values()) == fitting
    assert len(build_test_set(AMERICAN, 4, 10).classics) == 4
    assert list(build_test_set(AMERICAN, 3, 15).classics) == ["Payne's single-corner draw"]
    assert not build_test_set(get_rules("german"), 3, 15).classics


def test_best_moves_get_every_mark_and_worst_moves_none():
    best, worst = (take_exam(ByTables(place), positions=10).metrics() for place in (0, -1))
    names = "moves_kept", "wins_converted", "draws_held", "classics_solved"
    assert best == dict.fromkeys(names, 1.0)
    assert worst == dict.fromkeys(names, 0.0)


@pytest.mark.parametrize("variant", [*VARIANTS, "american:ply_limit=15,repetition_limit=2"])
@pytest.mark.parametrize("size", ["small", pytest.param("full", marks=pytest.mark.slow)])
def test_perfect_gets_full_marks(variant, size):
    if size == "full" or variant.startswith("american"):
        exam = take_exam("perfect", variant)
    else:
        exam = take_exam("perfect:tables=3", variant, positions=15, pieces=3)
    assert {"moves_kept", "wins_converted", "draws_held"} <= exam.metrics().keys()
    assert set(exam.metrics().values()) == {1.0}
    assert exam.random.moves_kept.value < 1


def test_evaluate_includes_the_exam(capsys):
    command = ["evaluate", "greedy", "--variant", "american6", "--pairs", "1"]
    assert main([*command, "--exam-positions", "10", "--exam-pieces", "3", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["exam"] == take_exam("greedy", "american6", positions=10, pieces=3).to_dict()
    assert main([*command, "--no-exam", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == record | {"exam": None}
    assert main([*command, "--exam-positions", "10"]) == 0
    assert "Wins converted" in capsys.readouterr().out


def test_keeping_a_win_is_not_converting_it():
    class Dawdler(ByTables):
        def choose(self, board):
            probes = self.tables.probe_moves(board)
            result = next(iter(probes.values())).result
            return [move for move, probe in probes.items() if probe.result == result][-1]

    exam = take_exam(Dawdler(0), positions=10)
    assert exam.moves_kept.value == exam.draws_held.value == 1
    assert exam.wins_converted.value < 0.5


def test_the_random_mover_scores_what_chance_predicts():
    test_set, tables = build_test_set(AMERICAN, 4, 200), Tablebase.open("american", 4)
    chances = [
        np.mean([probe.result == result for probe in tables.probe_moves(board).values()])
        for games, result in ((test_set.wins, "win"), (test_set.draws, "draw"))
        for board in boards(games)
    ]
    random = take_exam("greedy", play_out=False).random
    assert random.moves_kept.low < np.mean(chances) < random.moves_kept.high
    assert random.value_error.value == pytest.approx(2 / 3)


@pytest.mark.parametrize(("scale", "error"), [(1, 0), (0.5, 1 / 3), (-1, 4 / 3)])
def test_values_are_marked_from_the_movers_side(scale, error):
    tables = Tablebase.open("american", 4)
    agent = Valuer(lambda games: scale * tables.probe_batch(games).values)
    exam = take_exam(agent, positions=10, play_out=False)
    assert exam.value_error.value == pytest.approx(error) and exam.value_error.count == 30
    assert set(exam.metrics()) == {"moves_kept", "value_error"}


@pytest.mark.parametrize("values", [lambda games: [0.0], lambda games: [np.nan] * len(games)])
def test_unusable_values_are_blamed_on_the_agent(values):
    with pytest.raises(AgentError, match="one finite number for each game"):
        take_exam(Valuer(values), positions=10, play_out=False)


@pytest.mark.parametrize("values", [lambda: 0, lambda games: {}, lambda games: sys.exit()])
def test_values_that_fail_are_blamed_on_the_agent(values):
    with pytest.raises(AgentError, match=r"failed in values\(\) at .:W.*: (TypeError|SystemExit)"):
        take_exam(Valuer(values), positions=10, play_out=False)


def test_an_illegal_move_is_blamed_on_the_agent():
    class Stubborn:
        def choose(self, board):
            return "1-32"

    class StubbornInBatches(Random):
        def choose_actions(self, games):
            return np.full(len(games), -1)

    with pytest.raises(AgentError, match=r"Stubborn failed in [BW]:W.*illegal"):
        take_exam(Stubborn(), positions=10)
    with pytest.raises(AgentError, match=r"failed in [BW]:W.*illegal"):
        take_exam(StubbornInBatches(), positions=10)


def test_the_exam_ends_under_rules_that_never_draw():
    exam = take_exam("greedy", "american6:ply_limit=none,repetition_limit=none", positions=10)
    assert exam.wins_converted.count == exam.draws_held.count == 10


def test_shares_have_wilsons_interval():
    for passed, count in ((81, 263), (0, 20), (20, 20)):
        mark, share = Mark.of_share(np.arange(count) < passed), passed / count
        assert mark.low <= mark.value == share <= mark.high and mark.low < mark.high
        for end in (mark.low, mark.high):  # each lies 1.96 of its own standard errors away
            assert (end - share) ** 2 == pytest.approx(1.96**2 * end * (1 - end) / count, rel=1e-3)


def test_the_table_and_the_json_show_the_same_marks():
    exam = take_exam("alphabeta:depth=2", positions=10)
    console = Console(width=80, record=True)
    console.print(exam_table(exam))
    text, record = console.export_text(), json.loads(json.dumps(exam.to_dict(), allow_nan=False))
    row = next(line for line in text.splitlines() if "Wins converted" in line)
    assert f"{record['wins_converted']['value']:.1%}" in row
    assert f"{record['random']['wins_converted']['value']:.1%}" in row
    assert "First Position" in text and "First Position" in record["classics"]
    assert "Value error" not in text and record["value_error"] is None


def test_the_report_names_the_help_that_the_agent_had():
    def report(agent):
        exam = take_exam(agent, "american6", positions=5, pieces=3, play_out=False)
        console = Console(width=80, record=True)
        console.print(exam_table(exam))
        return exam.to_dict()["aids"], console.export_text()

    class Helped(Random):
        aids = ("an opening book", "[red]advice")

    aids, text = report(Helped())
    assert aids == list(Helped.aids) and "Aids: an opening book, [red]advice" in text
    assert report("alphabeta:depth=1,tables=3")[0] == ["endgame tables"]
    aids, text = report("greedy")
    assert aids == [] and "Aids" not in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positions": 0}, "positions must be a whole number from 1 to 5,000"),
        ({"positions": 10**7}, "positions must be a whole number from 1 to 5,000"),
        ({"pieces": 2}, "at least 3 pieces"),
        ({"pieces": 8}, "the most for american is 6"),
    ],
)
def test_bad_sizes_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        take_exam("random", **options)
