import pytest

from checkers_env import get_rules, read_openings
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


TWO_OPENINGS = [["11-15", "24-20"], ["9-13", "22-18"]]


@pytest.mark.parametrize(
    "text",
    [
        "11-15 24-20\n9-13 22-18",
        "11-15 24-20\n\n\n9-13 22-18\n",
        "1. 11-15 24-20\n2. 9-13 22-18\n",
        "1. 11-15 24-20\n\n7. 9-13 22-18\n",
        "1. 11-15 24-20\n1. 9-13 22-18\n",
        "1. 1. 11-15 24-20\n2. 1. 9-13 22-18\n",
        "1) 11-15 24-20\n2) 9-13 22-18\n",
        "01: 11-15, 24-20\n02: 9-13, 22-18\n",
        "- 11-15 24-20\n- 9-13 22-18\n",
        "11-15 24-20 *\n9-13 22-18 *\n",
        "Ayrshire Lassie,11-15 24-20\nEdinburgh;9-13 22-18",
        "number\tmoves\tstatus\n1\t11-15 24-20\tapproved\n2\t9-13 22-18\tapproved\n",
        'My 2 best\n=====\n1,"11-15 24-20"\n2,"9-13 22-18"\n',
        "Ayrshire Lassie: 11-15 24-20 # or 8-11\n{not\n10-14}\nEdinburgh: 9-13 22-18 // 12-16",
        '[Event "A #1"]\n1. 11-15 24-20 *\n// [FEN "W:W18:B1"]\n9-13 22-18',
    ],
)
def test_each_line_of_moves_is_an_opening(openings, text):
    assert [list(map(str, board.moves)) for board in openings(text)] == TWO_OPENINGS


@pytest.mark.parametrize(
    ("text", "plies"),
    [
        ("1. 11-15 24-20\n2. 9-13 22-18 *", [4]),
        ('[Event "a"]\n1. 11-15 24-20\n2. 9-13 22-18', [4]),
        ("1. 11-15 24-20 2. 9-13\n22-18", [4]),
        ("1. 11-15 24-20\n2. 9-13 22-18\n3. 15x22", [5]),
        ("11-15 22-18\n15x22 25x18 1-0", [4]),
        ("1. 11-15\n1. 9-13\n", [1, 1]),
        ("11-15 24-20 *\n11-15 24-20\n9-13 22-18", [2, 2, 2]),
    ],
)
def test_move_numbers_tags_and_results_tie_lines_into_a_game(openings, text, plies):
    assert [len(board.moves) for board in openings(text)] == plies


def test_a_list_may_have_more_plies_than_one_game(openings, monkeypatch):
    monkeypatch.setattr("checkers_env.pdn.scanning.MAX_PLIES", 10)
    assert len(openings("".join(f"{n}. 11-15 24-20\n" for n in range(1, 21)))) == 20


@pytest.mark.parametrize(
    "text",
    [
        *(f"B:W18:B9{gap}W:W21:BK1" for gap in (" ", "\t", ";", " ; ", ", ")),
        '"B:W18:B9","W:W21:BK1"',
        '[FEN "B:W18:B9"] [FEN "W:W21:BK1"]',
        "1. B:W18:B9\n2. W:W21:BK1",
        "Endings\n{first} B:W18:B9; not W:W1:B2\n; B:W19:B9\nW:W21:BK1",
        '[FEN "B:W18:B9"] *\n\nW:W21:BK1',
        'B:W18:B9\n[FEN "W:W21:BK1"]',
        "Beeeeeeeebeeeeeeeeweeeeeeeeeeeeee W:W21:BK1",
    ],
)
def test_no_fen_is_lost(openings, text):
    assert [board.fen() for board in openings(text)] == ["B:W18:B9", "W:W21:BK1"]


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
        ("11-15 23-19\n8-11 22-17", "line 2: ply 1: '8-11' is illegal"),
        ("1. 11-15 24-20\n2. 9-13 22-18\n3. 9-13 22-19", "line 3: ply 2: '22-19' is illegal"),
        ("11-15\n11 16\n", "line 2: "),
        ("B:W21-32:B1-12\n11-15", "line 2: '11-15' is not a FEN"),
        ('[GameType "20"] [FEN "W:W28:B12"]', "line 1: this game is international"),
        ("B:WK32:BK1;K2", "line 1: bad FEN"),
        ("B:W18:B9\nDamaged,K32:BK1", "line 2: .* is not a FEN"),
        ("# nothing\n", "holds no openings"),
    ],
)
def test_errors_name_the_line(openings, text, cause):
    with pytest.raises(ValueError, match=cause):
        openings(text)
