import pytest

from checkers_env import get_rules
from checkers_env.pdn import read_openings
from tests.env.pdn.support import GOOD_GAME, GOOD_MOVES


@pytest.fixture
def openings(tmp_path):
    def read(text, variant="american", encoding="utf-8"):
        path = tmp_path / "openings.txt"
        path.write_bytes(text.encode(encoding))
        return read_openings(path, variant)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_list_of_fens(openings, encoding):
    text = '# Café: 1. 11-15 [Event "x"]\r\n\r\nB:B9:W18  ; first\r\n\t"W:W21-22:BK1."\r\n// end'
    boards = openings(text, encoding=encoding)
    assert [board.fen() for board in boards] == ["B:W18:B9", "W:W21,22:BK1"]


@pytest.mark.parametrize(
    "text", [GOOD_GAME, "1. 11-15 22-18 2. 15x22 25x18\n", f"Mine\n{GOOD_GAME}"]
)
def test_games_keep_their_moves_and_take_the_rules_given(openings, text):
    boards = openings(text * 2, "german:ply_limit=20")
    assert [list(map(str, board.moves)) for board in boards] == [GOOD_MOVES] * 2
    assert boards[0].rules == get_rules("german:ply_limit=20")


def test_no_break_spaces_do_not_hide_the_kind_of_file(openings):
    (board,) = openings(" 1. 11-15 22-18 2. 15x22 25x18".replace(" ", "\N{NO-BREAK SPACE}"))
    assert list(map(str, board.moves)) == GOOD_MOVES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("W:W18:B1\n\nW:W40:B1\n", "openings.txt, line 3: bad FEN .* off the board"),
        ("X:W18:B1\nW:W18:B1", "line 1: bad FEN"),
        ("# a\nB:W18:B\n", "line 2: the game is over"),
        (GOOD_GAME + "1. 32-28 *", "openings.txt, game 2, line 6: ply 1: '32-28' is illegal"),
        (GOOD_GAME + '[FEN "W:W18:B14"] 18x9 *', "game 2, line 6: the game is over"),
        ("# nothing\n", "holds no openings"),
    ],
)
def test_errors_name_the_line(openings, text, cause):
    with pytest.raises(ValueError, match=cause):
        openings(text)
