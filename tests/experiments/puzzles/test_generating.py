"""Making puzzles, and their files."""

import json
from itertools import islice
from pathlib import Path

import pytest

from checkers_agents import Tablebase
from checkers_env import VARIANTS
from checkers_experiments.cli import puzzles as command
from checkers_experiments.cli.main import main
from checkers_experiments.puzzles import (
    generate_puzzles,
    generating,
    load_puzzles,
    read_puzzles,
    solve_puzzles,
    write_puzzles,
)
from tests.marks import slow_except

STORED = Path(__file__).parents[2] / "formats/version1/puzzles.jsonl"
SMALL = {"nodes": 2000, "hardest": 1, "tables": 3}
RULE_SETS = [*VARIANTS, "american6:giveaway=true", "american6:ply_limit=8"]


@pytest.mark.parametrize("variant", slow_except(RULE_SETS, "american6:ply_limit=8"))
def test_generated_endgames_are_exact_under_the_draw_rules(variant):
    """With a limit of 8 plies, many of the tables' wins come too late."""
    puzzles, tables = list(generate_puzzles(12, variant, **SMALL)), Tablebase.open(variant, 3)
    assert len({puzzle.fen for puzzle in puzzles}) == 12
    assert {puzzle.exact for puzzle in puzzles} == {True, False}
    for puzzle in puzzles:
        assert list(puzzle.move_values) == list(map(str, puzzle.board().legal_moves()))
        for move, value in puzzle.move_values.items() if puzzle.exact else ():
            (board := puzzle.board()).push(move)
            assert value == -tables.probe_batch([board]).values[0] and tables.in_time(board)


def test_the_command_writes_what_the_function_makes_and_scores_on_it(tmp_path, capsys):
    out, options = (
        tmp_path / "train.jsonl",
        "--variant=american6 --nodes=2000 --tables=3 --hardest=2",
    )
    assert main(["puzzles", "--generate=6", f"--out={out}", *options.split()]) == 0
    puzzles = read_puzzles(out)
    assert puzzles[:3] == list(generate_puzzles(3, "american6", **SMALL | {"hardest": 2}))
    assert {puzzle.grade for puzzle in puzzles} == {1, 2}
    for line, puzzle in zip(map(json.loads, out.read_text().splitlines()), puzzles, strict=True):
        assert (line["fen"], line["prompt"]) == (puzzle.fen, puzzle.prompt)
    capsys.readouterr()
    assert main(["puzzles", "champion:nodes=600", f"--file={out}", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["accuracy"], record["variant"], record["version"]) == (1, "american6", None)
    assert main(["puzzles", "--generate=1", f"--out={out}"]) == 2
    assert read_puzzles(out) == puzzles


def test_training_puzzles_leave_out_the_test_positions(monkeypatch):
    held_out = list(generate_puzzles(3, "american6", **SMALL))
    monkeypatch.setattr(generating, "all_test_puzzles", lambda: held_out)
    training = generate_puzzles(3, "american6", **SMALL)
    assert not {puzzle.fen for puzzle in training} & {puzzle.fen for puzzle in held_out}


@pytest.mark.slow
def test_the_command_of_the_manual_finds_the_first_test_puzzle_again():
    """An earlier `champion` gave the set its values, so those differ. Training passes over it."""
    options = {"seed": 1756, "nodes": 100_000, "hardest": 4, "tables": 5}
    (found,), stored = generate_puzzles(1, **options, avoid_test_sets=False), load_puzzles()[0]
    assert (found.fen, found.solutions) == (stored.fen, stored.solutions)
    held_out = {puzzle.fen for puzzle in load_puzzles()}
    assert not any(puzzle.fen in held_out for puzzle in generate_puzzles(2, **options))


def test_ctrl_c_keeps_the_puzzles_so_far(tmp_path, monkeypatch, capsys):
    def interrupted(*_, **__):
        yield from islice(read_puzzles(STORED), 2)
        raise KeyboardInterrupt

    monkeypatch.setattr(command, "generate_puzzles", interrupted)
    assert main(["puzzles", "--generate=9", f"--out={tmp_path}/a.jsonl"]) == 130
    assert "holds the first 2 puzzles" in capsys.readouterr().err
    assert read_puzzles(tmp_path / "a.jsonl") == read_puzzles(STORED)[:2]


def test_a_file_of_version_1_is_written_back_as_it_was(tmp_path):
    assert write_puzzles(read_puzzles(STORED), tmp_path / "a.jsonl", prompts=False) == 3
    assert (tmp_path / "a.jsonl").read_text() == STORED.read_text()


def test_a_file_that_windows_and_a_table_library_have_saved_is_read(tmp_path):
    lines = list(map(json.loads, STORED.read_text().splitlines()))
    moves = dict.fromkeys(move for line in lines for move in line["move_values"])
    padded = [line | {"move_values": moves | line["move_values"], "mine": 1} for line in lines]
    (tmp_path / "a.jsonl").write_bytes("\r\n\r\n".join(map(json.dumps, padded)).encode("utf-16"))
    assert read_puzzles(tmp_path / "a.jsonl") == read_puzzles(STORED)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda line: {"format": 2}, "its format is 2"),
        (lambda line: {"phase": "late"}, "phase: Input should be 'opening'"),
        (lambda line: {"variant": "chess"}, "unknown variant"),
        (lambda line: {"fen": "B:W5:B"}, "the game is over"),
        (
            lambda line: {"move_values": {"1-32": 1}},
            "move_values must hold exactly the legal moves",
        ),
        (
            lambda line: {"move_values": dict.fromkeys(line["move_values"], float("nan"))},
            "move_values holds a number that is not from -1 to 1",
        ),
    ],
)
def test_a_faulty_line_is_refused_by_its_number(change, cause, tmp_path):
    first, second, _ = STORED.read_text().splitlines()
    line = json.loads(second)
    (tmp_path / "a.jsonl").write_text(f"{first}\n{json.dumps(line | change(line))}")
    with pytest.raises(ValueError, match=rf"a\.jsonl, line 2: {cause}"):
        read_puzzles(tmp_path / "a.jsonl")


def test_puzzles_of_other_rules_are_refused():
    with pytest.raises(ValueError, match="the rules are american6, and a puzzle is for american"):
        solve_puzzles("random", puzzles=read_puzzles(STORED) + load_puzzles()[:1])
