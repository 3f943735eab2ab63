"""The puzzles that ship, and scoring agents on them."""

import hashlib
import json
from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest

from checkers_agents import Champion, Tablebase, TextAgent
from checkers_env import Games, move_prompt
from checkers_experiments.cli.main import main
from checkers_experiments.puzzles import load_puzzles, solve_puzzles

DIGESTS = {"american": "5426f641d3a4", "international": "32f4e7e5c80a"}
each_set = pytest.mark.parametrize("variant", DIGESTS)


@pytest.fixture(scope="module")
def puzzles():
    return load_puzzles("american", split="test")


def same_puzzles(board):
    """What its mover sees, and with kings alone the same from each corner of the board."""
    seen = Games.from_boards([board]).observe()[0][0, :, :, :4]
    turned = [np.rot90(seen, 2), np.rot90(seen)[::-1], np.rot90(seen)[:, ::-1]]
    return {view.tobytes() for view in [seen, *([] if seen[..., ::2].any() else turned)]}


def printed(capsys, *command):
    assert main([*command, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@each_set
def test_a_change_to_a_set_needs_a_new_version(variant):
    contents = json.dumps(list(map(asdict, load_puzzles(variant)))).encode()
    assert hashlib.sha256(contents).hexdigest()[:12] == DIGESTS[variant]
    assert solve_puzzles("random", variant, limit=1).version == 1


@each_set
def test_the_choice_matters_in_distinct_positions_of_every_phase(variant):
    puzzles = load_puzzles(variant)
    forms = [form for puzzle in puzzles for form in same_puzzles(puzzle.board())]
    assert len(set(forms)) == len(forms)
    assert list(Counter(puzzle.phase for puzzle in puzzles).values()) == [len(puzzles) / 3] * 3
    for puzzle in puzzles:
        best, second, *_ = sorted(set(puzzle.move_values.values()), reverse=True)
        assert best - second >= 0.3 and 3 * len(puzzle.solutions) <= len(puzzle.move_values)
        assert puzzle.exact == (puzzle.phase == "endgame") == ("tables" in puzzle.labelled_by[:14])
        assert not puzzle.exact or set(puzzle.move_values.values()) <= {-1, 0, 1}


@each_set
def test_a_higher_grade_takes_a_larger_search(variant):
    """Version 1 of `champion` set the grades, so today's agrees with most of them."""
    grades = np.array([puzzle.grade for puzzle in load_puzzles(variant)])
    assert set(grades) == {1, 2, 3, 4}
    for grade, nodes in enumerate([100, 600, 3000], 1):
        solved = solve_puzzles(Champion(nodes=nodes), variant).solved
        assert solved[grades <= grade].mean() > 0.8 and solved[grades > grade].mean() < 0.4


@pytest.mark.slow
@each_set
def test_the_exact_values_are_the_tables_and_come_in_time(variant):
    tables = Tablebase.open(variant, 5 if variant == "american" else 4)
    for puzzle in (puzzle for puzzle in load_puzzles(variant) if puzzle.exact):
        for move, probe in tables.probe_moves(puzzle.board()).items():
            assert puzzle.move_values[str(move)] == {"win": 1, "draw": 0, "loss": -1}[probe.result]
            (board := puzzle.board()).push(move)
            assert tables.in_time(board)


@pytest.mark.slow
def test_the_set_tells_the_searches_of_one_network_apart(capsys):
    raw, small, large = (printed(capsys, "puzzles", f"pretrained:sims={n}") for n in (0, 64, 800))
    assert raw["accuracy_high"] < small["accuracy_low"]
    assert small["accuracy_high"] < large["accuracy_low"] and small["accuracy"] < 0.9


def test_only_a_reply_that_settles_on_a_solution_is_rewarded(puzzles):
    for puzzle in puzzles[:24]:
        assert puzzle.prompt == move_prompt(puzzle.board())
        best = max(puzzle.move_values.values())
        for move, value in puzzle.move_values.items():
            assert puzzle.reward(f"I play **{move}**.") == (value == best)
        right, wrong = puzzle.solutions[0], min(puzzle.move_values, key=puzzle.move_values.get)
        assert puzzle.reward(f"{wrong} loses. Final answer: {right}") == 1
        for reply in ("", "Final answer: 1-32", f"{right} or {wrong}", puzzle.prompt):
            assert puzzle.reward(reply) == 0


def test_a_model_is_scored_by_phase_and_an_illegal_reply_fails(puzzles):
    """It knows the endgames, and gives no move elsewhere."""
    known = {puzzle.prompt: puzzle.solutions[0] for puzzle in puzzles[:30] if puzzle.exact}
    agent = TextAgent(lambda prompts: [known.get(prompt, "Pass.") for prompt in prompts], retries=1)
    record = solve_puzzles(agent, limit=30).to_dict()
    accuracies = {phase: row["accuracy"] for phase, row in record["by_phase"].items()}
    assert accuracies == {"opening": 0, "middlegame": 0, "endgame": 1}
    assert record["accuracy"] == pytest.approx(1 / 3) and record["exact"] == 10
    assert record["by_phase"]["endgame"]["accuracy_low"] == pytest.approx(0.7225, abs=1e-4)
    assert record["answers"] == {"total": 50, "illegal": 40, "illegal_rate": 0.8}


@each_set
def test_random_scores_its_chance_and_no_table_is_built(variant, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKERS_TABLEBASES", str(tmp_path))
    record = printed(capsys, "puzzles", "random", "--variant", variant)
    assert abs(record["accuracy"] - record["chance"]) < 0.06 and not list(tmp_path.iterdir())
    assert main(["puzzles", "random", "--variant", variant]) == 0
    assert f"{record['accuracy']:.1%}" in capsys.readouterr().out


def test_evaluate_includes_the_puzzles_where_there_is_a_set(capsys):
    command = "evaluate", "random", "--pairs=1", "--no-exam", "--seed=3"
    assert printed(capsys, *command)["puzzles"] == printed(capsys, "puzzles", "random", "--seed=3")
    for option in ("--no-puzzles", "--variant=american6"):
        assert printed(capsys, *command, option)["puzzles"] is None


def test_an_illegal_move_is_an_error_unless_it_forfeits():
    class Wrong:
        def choose(self, board):
            return "1-32"

    with pytest.raises(ValueError, match="'1-32' is illegal"):
        solve_puzzles(Wrong(), limit=2)
    assert solve_puzzles(Wrong(), limit=2, illegal="forfeit").moves == (None, None)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "name an agent to score"),
        ("--generate 5", "--out FILE.jsonl"),
        ("random --generate 5 --out a.jsonl", "an agent cannot be combined with --generate"),
        ("random --out a.jsonl", "--out needs --generate"),
        ("random --variant russian", "and not for russian"),
        ("random --limit 0", "limit must be"),
        ("random --file a.jsonl", "a.jsonl: No such file"),
        ("--generate 0 --out a.jsonl", "the number of puzzles must be"),
        ("--generate 5 --hardest 5 --out a.jsonl", "hardest must be"),
        ("--generate 5 --out a.csv", "must end in .jsonl"),
    ],
)
def test_a_faulty_command_is_refused(command, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["puzzles", *command.split()]) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_no_training_split_ships():
    with pytest.raises(ValueError, match="--generate"):
        load_puzzles("american", split="train")
