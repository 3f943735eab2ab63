"""Records of the rule sets that look like American or Russian ones, or number another way."""

import io

import pytest

from checkers_env import Board, read_pdn

OPENING = "1. c3-d4 f6-e5 2. d4xf6 g7xe5 *\n"  # legal in all the rule sets with lettered squares
AMERICAN = "1. 11-15 22-18 *\n"
ONLY_POOL = "9-14 23-19 6-9 22-18 14x23x16 25-22 16-19 24x15x6x13 *\n"
NO_BACKWARD_CAPTURE = '[FEN "W:Wd4:Bc3,h8"] 1. d4-e5 *\n'


def names(text):
    return [game.error or game.rules.name for game in read_pdn(io.StringIO(text))]


def test_one_czech_game_settles_those_before_it():
    assert names(OPENING) == ["russian"]
    assert names(OPENING + NO_BACKWARD_CAPTURE) == ["czech", "czech"]


def test_pool_is_taken_only_on_evidence():
    (alone,) = read_pdn(io.StringIO(AMERICAN))
    assert (alone.rules.name, alone.other_rules) == ("american", ())
    first, second = names(AMERICAN + ONLY_POOL)
    assert first == "american" and "a man cannot capture backward" in second
    assert names(AMERICAN + 2 * ONLY_POOL) == ["pool"] * 3
    assert names(OPENING + 2 * '[GameType "23"] 1. 11-15 *\n') == ["russian", "pool", "pool"]


def test_one_odd_game_leaves_the_rest_of_a_file_alone():
    backward = '[FEN "W:Wd4:Bc3,h8,a7,b6"] 1. d4xb2 *\n'
    games = list(read_pdn(io.StringIO(backward + NO_BACKWARD_CAPTURE + OPENING + 9 * backward)))
    assert games[2].rules.name == "russian" and [r.name for r in games[2].other_rules] == [
        "brazilian"
    ]


@pytest.mark.parametrize(
    ("tag", "move", "variant", "ours"),
    [
        ('GameType "22"', "21-17", "italian", "21-17"),
        ('GameType "22,W,8,8,N2,1"', "24-20", "italian", "24-20"),
        ('GameType "23,B,8,8,N1,0"', "11-15", "pool", "11-15"),
        ('GameType "23,W,8,8,A0,0"', "c3-d4", "pool", "11-15"),
        ('Variant "American pool checkers"', "11-15", "pool", "11-15"),
        ('GameType "24,W,8,8,N1,1"', "10-14", "spanish", "10-14"),
        ('GameType "24,W,8,8,N2,1"', "23-19", "spanish", "10-14"),
        ('GameType "24"', "f3-e4", "spanish", "10-14"),
        ('GameType "29,W,8,8,A0,0"', "c3-d4", "czech", "22-18"),
        ('GameType "31,B,8,8,N2,0"', "25-22", "thai", "25-22"),
    ],
)
def test_the_standards_numbering(tag, move, variant, ours):
    (game,) = read_pdn(io.StringIO(f"[{tag}] 1. {move} *"))
    assert (game.error, game.rules.name, str(game.moves[0])) == (None, variant, ours)


@pytest.mark.parametrize(
    ("variant", "square_one", "owner"),
    [("italian", "a8", "black"), ("spanish", "h1", "white"), ("thai", "g1", "white")],
)
def test_where_square_one_lies(variant, square_one, owner):
    board = Board(variant)
    assert (board.rules.geometry.algebraic(1), board.pieces()[1].color) == (square_one, owner)
