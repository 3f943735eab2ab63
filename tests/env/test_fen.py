import re

import pytest

from checkers_env import Board, Piece


@pytest.mark.parametrize(
    ("variant", "short"),
    [
        ("american", "B:W21-32:B1-12"),
        ("german", "B:W21-32:B1-12"),
        ("russian", "W:W21-32:B1-12"),
        ("brazilian", "W:Wa1-g3:Bb6-h8"),
        ("international", "W:W31-50:B1-20"),
        ("turkish", "W:Wa2-h3:Ba6-h7"),
        ("american6", "B:W13-18:B1-6"),
    ],
)
def test_start_positions(variant, short):
    assert Board(variant).fen() == Board.from_fen(short, variant).fen()


@pytest.mark.parametrize(
    "fen",
    [
        "B:W14,15,16,K23,K24:B9,11",
        "B:B11,9:WK24,16,15,14,K23",
        "B:W14-16,K23-24:B9,11",
        "B:W14-16,K23-K24:B9,11",
        "B:Wc5,e5,g5,Ke3,Kg3:Bb6,f6",
        "b:w14,15,16,k23,k24:b09,11",
        " B : W 14, 15, 16, K23, K24 : B 9, 11, \r\n",
        "B:W14,15,16,K23,K24:B9,11.",
        '"B:W14,15,16,K23,K24:B9,11"',
        "\N{BYTE ORDER MARK}B:W14,15,16,K23,K24:B9,11",
        "B:W14,15,16,K23,K24:B9,11:H0:F1",
        '[FEN "B:W14,15,16,K23,K24:B9,11"]',
        '[FEN "W:B:W14,15,16,K23,K24:B9,11"]',
        "BeeeeeeeebebeewwweeeeeeWWeeeeeeee",
        "B:WC5,E5,G5,KE3,KG3:BB6,F6",
    ],
)
def test_spellings_of_one_position(fen):
    assert Board.from_fen(fen).fen() == "B:W14,15,16,K23,K24:B9,11"


@pytest.mark.parametrize(
    "fen", ['[FEN "W:W28,33:B12,19"]', "Weeeeeeeeeeebeeeeeebeeeeeeeeweeeeweeeeeeeeeeeeeeeee"]
)
def test_international_positions_from_py_draughts_and_hub(fen):
    assert Board.from_fen(fen, "international").fen() == "W:W28,33:B12,19"


def test_the_corners_have_their_numbers():
    assert Board.from_fen("W:Wa1,g1:Bb8,h8").fen() == "W:W29,32:B1,4"
    assert Board.from_fen("W:Wa1,i1:Bb10,j10", "international").fen() == "W:W46,50:B1,5"


def test_turkish_squares_ascend_from_a1():
    assert Board.from_fen("B:Wa2,Kh8,Kb1,Ka1:Bb7,Kh1", "turkish").fen() == (
        "B:WKa1,Kb1,a2,Kh8:BKh1,b7"
    )


@pytest.mark.parametrize("fen", ["W:WK28", "W:WK28:B", "W:B:WK28", "W:WK28:"])
def test_a_side_may_have_no_pieces(fen):
    board = Board.from_fen(fen)
    assert (board.fen(), board.pieces()) == ("W:WK28:B", {28: Piece("white", king=True)})


@pytest.mark.parametrize(
    ("variant", "fen", "cause"),
    [
        ("american", "", "must start with the side to move"),
        ("american", "W21:B1", "must start with the side to move"),
        ("american", "X:W21:B1", "must start with the side to move"),
        ("american", "B:21:B1", "must start with W or B, not '2'"),
        ("american", "B:W21:W22", "White's pieces are listed twice"),
        ("american", "B:W:B", "there are no pieces"),
        ("american", "B", "there are no pieces"),
        ("american", "B:W14:B14", "two pieces stand on square 14"),
        ("american", "B:W14,K13-15:B1", "two pieces stand on square 14"),
        ("american", "B:W33:B1", "square 33 is off the board (1-32)"),
        ("american", "B:W21:B0", "square 0 is off the board"),
        ("american", "B:W21-99999999999:B1", "off the board"),
        ("american6", "B:W19:B1", "square 19 is off the board (1-18)"),
        ("american", "B:Wa2:B1", "a2 is a light square"),
        ("american", "B:Wa9:B1", "square a9 is off the board"),
        ("american", "B:W2x:B1", "'2x' is not a square"),
        ("american", "B:WK:B1", "'' is not a square"),
        ("american", "B:W24-21:B1", "the range 24-21 runs backward"),
        ("american", "B:W20-32:B1", "White has 13 pieces, and a side starts with 12"),
        ("turkish", "W:Wa2-a4:Ba7", "White has 17 pieces, and a side starts with 16"),
        ("american", "B:W2:B9", "the white man on 2 stands on its crowning row; write K2"),
        ("american", "B:W21:B30", "the black man on 30 stands on its crowning row"),
        ("turkish", "W:Wd8:Ba7", "the white man on d8 stands on its crowning row"),
        ("turkish", "W:W41:B9", "squares on this board are named like c3"),
        ("international", "W:W12,40:BG7,3,25", "G in G7 is lidraughts' mark of a captured piece"),
        ("international", "W:W12,40:B3,P7", "P in P7 is lidraughts' mark"),
        ("russian", "W:Wc3:BGd4,h8", "G in Gd4 is lidraughts' mark"),
        ("american", "W" + "e" * 49 + "b", "it gives 50 squares, not 32"),
        ("american", "B:W21:B1" + " " * 2000, "longer than 2000 characters"),
    ],
)
def test_an_impossible_fen_is_refused_with_its_cause(variant, fen, cause):
    with pytest.raises(ValueError, match=f"^bad FEN.*{re.escape(cause)}"):
        Board.from_fen(fen, variant)


@pytest.mark.parametrize("fen", [None, b"B:W21:B1"])
def test_a_fen_must_be_text(fen):
    with pytest.raises(TypeError, match="a FEN is text"):
        Board.from_fen(fen)
