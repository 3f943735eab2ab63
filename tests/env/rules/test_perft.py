"""Leaf counts against published tables."""

import json
import random

import pytest

from checkers_env import VARIANTS, Board, perft, perft_by_move
from tests.env.rules import plain
from tests.env.rules.sampling import capture_position

# From the start position: Rein Halbersma's dctl, and kish for Turkish.
PUBLISHED = [
    ("american", False, [7, 49, 302, 1469, 7361, 36768, 179740, 845931, 3963680, 18391564]),
    ("american6", False, [5, 25, 106, 369, 1271, 4104, 12495, 37474, 104013, 290032, 808158]),
    ("international", True, [9, 81, 658, 4265, 27117, 167140, 1049442]),
    ("russian", True, [7, 49, 302, 1469, 7482, 37986, 190146, 929899]),
    ("brazilian", True, [7, 49, 302, 1469, 7473, 37628, 187302, 907830]),
    ("turkish", False, [8, 64, 708, 7538, 85090, 931312]),
    ("italian", True, [7, 49, 302, 1469, 7361, 36473, 177532, 828783, 3860875]),
    ("spanish", True, [7, 49, 302, 1469, 7361, 36473, 177532, 828783, 3860866]),
    ("czech", True, [7, 49, 302, 1469, 7361, 36768, 179740, 845931, 3963671]),
    ("pool", True, [7, 49, 302, 1469, 7482, 37986, 190146, 929896]),
    ("thai:rows=3", True, [7, 49, 302, 1469, 7361, 36768, 179740, 845931, 3963648]),
]

TABLES = 17  # in the reference folder
READINGS = {"promotion ends the move": ":crowning=ends_turn"}


@pytest.mark.parametrize(("variant", "merge_routes", "counts"), PUBLISHED)
def test_published_counts(variant, merge_routes, counts):
    board = Board(variant)
    assert [perft(board, depth, merge_routes) for depth in range(len(counts) + 1)] == [1, *counts]


@pytest.mark.parametrize("most", [5_000_000, pytest.param(500_000_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("index", range(TABLES))
def test_reference_table(reference, index, most):
    files = reference / "perft.json", reference / "perft_more.json"
    tables = [table for file in files for table in json.loads(file.read_text())]
    assert len(tables) == TABLES
    table = tables[index]
    start = Board(table["variant"] + READINGS.get(table.get("reading"), ""))
    board = Board.from_fen(table.get("fen", start.fen()), start.rules)
    assert (board.fen() == start.fen()) == (table["position"] == "start")
    counts = [count for count in table["counts"] if count < most]
    merged = table["routes"] == "merged"
    assert [perft(board, depth, merged) for depth in range(1, len(counts) + 1)] == counts


def plain_perft(rules, side, pieces, depth, merge_routes):
    if depth == 0:
        return 1
    distinct = {}
    for route in plain.legal_routes(rules, side, pieces):
        after = plain.after(rules, pieces, route)
        effect = route.path[0], route.path[-1], frozenset(after.items())
        distinct[effect if merge_routes else route] = after
    return sum(
        plain_perft(rules, plain.OTHER[side], after, depth - 1, merge_routes)
        for after in distinct.values()
    )


@pytest.mark.parametrize("merge_routes", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_counts_among_kings_match_the_plain_rules(variant, merge_routes):
    rules, rng = VARIANTS[variant], random.Random(variant)
    for _ in range(10):
        game = capture_position(rules, rng)
        expected = plain_perft(rules, game.side, game.pieces, 2, merge_routes)
        assert perft(Board.from_fen(game.fen(), rules), 2, merge_routes) == expected, game.fen()


def test_the_two_ways_round_a_ring_merge():
    board = Board.from_fen("B:W14,15,22,23:BK10")
    assert (perft(board, 1), perft(board, 1, merge_routes=True)) == (2, 1)


def test_draws_and_resignations_are_ignored():
    board = Board("american:ply_limit=1,progress=crowning")
    board.resign()
    assert perft(board, 9) == sum(perft_by_move(board, 9).values()) == 3963680


def test_a_lost_position_has_no_leaves():
    assert [perft(Board.from_fen("B:W18"), depth) for depth in (0, 1, 64)] == [1, 0, 0]


@pytest.mark.parametrize("depth", [-1, 65, 2.5, "3"])
def test_a_bad_depth_is_refused(depth):
    with pytest.raises(ValueError, match="depth must be a whole number from 0 to 64"):
        perft(Board(), depth)


@pytest.mark.parametrize("merge_routes", [False, True])
@pytest.mark.parametrize(
    ("limit", "value", "depth"), [("_LEAVES_PER_CALL", 0, 6), ("_FIRST_ROOM", 17, 7)]
)
def test_a_count_that_takes_many_calls_is_the_same(monkeypatch, limit, value, depth, merge_routes):
    board = Board.from_fen("B:W14,15,22,23,K32:BK10,1")
    whole = perft(board, depth, merge_routes)
    monkeypatch.setattr(f"checkers_env.counting.{limit}", value)
    assert perft(board, depth, merge_routes) == whole
