import csv
from collections import Counter

import pytest

from checkers_agents import AlphaBeta
from checkers_env import VARIANTS, Board, Games
from checkers_experiments.evaluation import standard_openings


def fens(boards):
    return [board.fen() for board in boards]


def test_american_openings_are_the_approved_ones(reference):
    with (reference / "three_move_openings.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    ours = [" ".join(map(str, board.moves)) for board in standard_openings("american")]
    assert ours == [row["moves"] for row in rows if row["status"] == "approved"]


def test_other_draw_rules_keep_the_list():
    assert fens(standard_openings("american:ply_limit=none")) == fens(standard_openings("american"))


def test_seeded_openings_follow_once_the_list_runs_out():
    openings = fens(standard_openings("american", 200))
    assert openings[:156] == fens(standard_openings("american"))
    assert len(set(openings)) == 200


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_seed_chooses_the_openings(variant):
    first, again, other = (fens(standard_openings(variant, 10, seed)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "american"])
def test_seeded_openings_are_distinct_and_level(variant):
    boards = standard_openings(variant)
    assert len(set(fens(boards))) == 156
    for board in boards:
        assert len(set(Counter(board.pieces().values()).values())) == 1
    deeper = AlphaBeta(6).search(Games.from_boards(boards))["value"]
    assert (abs(deeper) < 100).mean() > 0.95


def test_a_tiny_board_gives_what_it_has():
    boards = standard_openings("american:size=4,rows=1")
    assert 1 <= len(set(fens(boards))) == len(boards) < 156


def test_the_start_stands_in_where_no_opening_is_level(monkeypatch):
    monkeypatch.setattr("checkers_experiments.evaluation.openings._LEVEL_VALUE", -1)
    assert fens(standard_openings("american6")) == [Board("american6").fen()]
