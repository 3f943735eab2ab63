from collections import Counter

import pytest

from checkers_agents.tablebases import random_endgames
from checkers_agents.tablebases.files import FOLDER_VARIABLE
from checkers_env import VARIANTS, BatchEnv, Board


@pytest.mark.parametrize("variant", [*VARIANTS, "american:size=4,rows=1"])
def test_endgames_are_legal_open_and_varied(variant):
    boards = random_endgames(variant, 100)
    for board in boards:
        assert Board.from_fen(board.fen(), variant).legal_moves() == board.legal_moves()
        assert board.outcome() is None and not board.legal_moves()[0].captures
    assert {len(board.pieces()) for board in boards} == {3, 4}
    assert {board.turn for board in boards} == {"black", "white"}
    assert len({board.fen() for board in boards}) > 80


def test_crowded_endgames_stay_near_level():
    for board in random_endgames("american6", 200, pieces=12):
        sides = Counter(piece.color for piece in board.pieces().values())
        assert abs(sides["black"] - sides["white"]) <= 2 and max(sides.values()) <= 6


def test_the_seed_decides():
    def fens(count, seed):
        return [board.fen() for board in random_endgames("american", count, 6, seed)]

    assert fens(20, 1)[:5] == fens(5, 1) != fens(5, 2)


def test_endgames_start_a_batch_and_need_no_table(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    step = BatchEnv(8, starts=random_endgames("american", 8, pieces=3)).reset()
    assert (step.observation[..., :4].sum(axis=(1, 2, 3)) == 3).all()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("count", "pieces"), [(1, 2), (1, 13), (1, 3.5), (-1, 4), (10**9, 4)])
def test_bad_sizes_are_refused(count, pieces):
    with pytest.raises(ValueError, match=r"from \d to"):
        random_endgames("american", count, pieces)
