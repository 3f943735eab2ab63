"""Each draw rule, one ply before its limit and at it."""

import random

import pytest

from checkers_env import VARIANTS, Board, Outcome
from tests.env.rules import plain

TWO_KINGS_EACH = {
    "american": "B:WK29,K30:BK3,K4",
    "german": "B:WK30,K31:BK2,K3",
    "american6": "B:WK16,K17:BK2,K3",
    "international": "W:WK47,K48:BK3,K4",
    "russian": "W:WK30,K31:BK2,K3",
    "brazilian": "W:WK30,K31:BK2,K3",
    "turkish": "W:WKa1,Kb1:BKg8,Kh8",
    "italian": "W:WK31,K32:BK1,K2",
    "spanish": "W:WK2,K3:BK30,K31",
    "czech": "W:WK30,K31:BK2,K3",
    "pool": "B:WK30,K31:BK2,K3",
    "thai": "B:WK2,K3:BK30,K31",
}
PLY_LIMITS = {
    "american": 80,
    "german": 80,
    "american6": 80,
    "international": 50,
    "russian": 30,
    "brazilian": 30,
    "turkish": 100,
    "italian": 80,
    "spanish": 40,
    "czech": 30,
    "pool": 60,
    "thai": 80,
}
LONG_DIAGONAL = {4, 8, 11, 15, 18, 22, 25, 29}
LONG_DIAGONAL_OF_10 = {5, 10, 14, 19, 23, 28, 32, 37, 41, 46}


def drift(board, plies, men_at=(), allowed=lambda board, move: True):
    """Play `plies` moves that neither repeat a position, nor crown, nor offer a capture.

    Men move on the plies in `men_at`, counted from 1, and kings on all others. The moves are
    chosen without a look at the outcome.
    """
    rng, seen = random.Random(0), {board.fen()}

    def extend(ply):
        if ply > plies:
            return True
        pieces, legal = board.pieces(), board.legal_moves()
        for move in rng.sample(legal, len(legal)):
            piece = pieces[move.path[0]]
            if piece.king == (ply in men_at) or not allowed(board, move):
                continue
            board.push(move)
            fen, replies = board.fen(), board.legal_moves()
            quiet = replies and not replies[0].captures
            if quiet and fen not in seen and board.pieces()[move.path[-1]] == piece:
                seen.add(fen)
                if extend(ply + 1):
                    return True
            board.pop()
        return False

    assert not board.legal_moves()[0].captures
    assert extend(1)


def black_king_keeps(on_diagonal):
    def allowed(board, move):
        return board.turn == "white" or (move.path[-1] in LONG_DIAGONAL) == on_diagonal

    return allowed


def off_the_long_diagonal(board, move):
    return board.turn == "white" or move.path[-1] not in LONG_DIAGONAL_OF_10


def give_up(board, kings, plies=4):
    """Play the fewest moves after which Black takes this many kings, and is not taken back."""

    def extend(left):
        for move in board.legal_moves():
            if len(move.captures) != (kings if left == 1 else 0):
                continue
            board.push(move)
            if extend(left - 1) if left > 1 else not board.legal_moves()[0].captures:
                return True
            board.pop()
        return False

    assert any(extend(length) for length in range(2, plies + 1, 2))


def assert_first_drawn_now(board, reason):
    """By the engine and by the plain rules alike."""
    rules, replay = board.rules, board.root()
    cells = {number: cell for cell, number in plain.numbers(rules).items()}
    pieces = {
        cells[square]: color[0].upper() if king else color[0]
        for square, (color, king) in replay.pieces().items()
    }
    game = plain.Game(rules, replay.turn[0], pieces)
    for move in board.moves:
        assert (replay.outcome(), game.outcome()) == (None, None), len(replay.moves)
        replay.push(move)
        game.play(next(route for route in game.routes if plain.text(rules, route) == str(move)))
    assert (board.outcome(), game.outcome()) == (Outcome(None, reason), (None, reason))


def played(fen, variant, moves):
    board = Board.from_fen(fen, variant)
    for move in moves.split():
        board.push(move)
    return board


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_ply_limit(variant):
    board = Board.from_fen(TWO_KINGS_EACH[variant], variant)
    drift(board, PLY_LIMITS[variant])
    assert_first_drawn_now(board, "ply_limit")


@pytest.mark.parametrize(
    ("variant", "first_move", "restarts"),
    [
        ("american", "K", False),
        ("american", "man", True),
        ("american", "crowning", True),
        ("american:progress=crowning", "K", False),
        ("american:progress=crowning", "man", False),
        ("american:progress=crowning", "crowning", True),
    ],
)
def test_what_counts_as_progress(variant, first_move, restarts):
    move = {"K": "3-7", "man": "5-9", "crowning": "28-32"}[first_move]
    board = played("B:WK29,K30:BK3,K4,5,28", variant, move)
    drift(board, 80 if restarts else 79)
    assert_first_drawn_now(board, "ply_limit")


@pytest.mark.parametrize("progress", ["man_move", "crowning"])
def test_a_capture_restarts_the_count(progress):
    board = played("W:WK15,K29,K30:BK3,K4", f"american:progress={progress}", "15-11 3-7 11x2")
    drift(board, 80)
    assert_first_drawn_now(board, "ply_limit")


@pytest.mark.parametrize(("move", "plies"), [("c3-c4", 100), ("c3-d3", 99)])
def test_a_turkish_man_makes_progress_only_forward(move, plies):
    board = played("W:WKa1,Kb1,c3:BKg8,Kh8", "turkish", move)
    drift(board, plies)
    assert_first_drawn_now(board, "ply_limit")


@pytest.mark.parametrize("limit", [1, 50, 300])
def test_another_ply_limit(limit):
    board = Board.from_fen(TWO_KINGS_EACH["american"], f"american:ply_limit={limit}")
    drift(board, limit)
    assert_first_drawn_now(board, "ply_limit")


def test_no_ply_limit():
    board = Board.from_fen(TWO_KINGS_EACH["american"], "american:ply_limit=none")
    drift(board, 300)
    assert board.outcome() is None


def shuffle(board, plies):
    """Two kings go out and back, so the first position returns every fourth ply."""
    drift(board, 2)
    name = board.rules.geometry.name
    for _ in range(plies - 2):
        board.push("-".join(map(name, reversed(board.moves[-2].path))))


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_third_repetition(variant):
    board = Board.from_fen(TWO_KINGS_EACH[variant], variant)
    shuffle(board, 8)
    assert_first_drawn_now(board, "repetition")


@pytest.mark.parametrize("limit", [2, 5, 10])
def test_another_repetition_limit(limit):
    board = Board.from_fen(TWO_KINGS_EACH["american"], f"american:repetition_limit={limit}")
    shuffle(board, 4 * (limit - 1))
    assert_first_drawn_now(board, "repetition")


def test_no_draw_at_all():
    variant = "american:repetition_limit=none,ply_limit=none"
    board = Board.from_fen(TWO_KINGS_EACH["american"], variant)
    shuffle(board, 1200)
    assert board.outcome() is None


def test_turkish_men_repeat_sideways():
    board = played("W:Wa3,h3:Ba6,h6", "turkish", "a3-b3 a6-b6 b3-a3 b6-a6 " * 2)
    assert_first_drawn_now(board, "repetition")


def test_the_same_pieces_with_the_other_side_to_move_are_no_repetition():
    board = played("W:WK29:BK1", "german:repetition_limit=2", "29-25 1-6 25-22 6-1 22-29")
    assert (board.fen(), board.outcome()) == ("B:WK29:BK1", None)


@pytest.mark.parametrize(("apart", "noticed"), [(254, True), (256, False)])
def test_repetitions_are_sought_among_the_last_256_positions(apart, noticed):
    away = apart // 2 - 1
    white, black = [29, *([25, 22] * away)[:away], 29], [1, *([6, 10] * away)[:away], 1]
    board = Board.from_fen("W:WK29:BK1", "german:ply_limit=none,repetition_limit=2")
    for turn in range(away + 1):
        board.push(f"{white[turn]}-{white[turn + 1]}")
        board.push(f"{black[turn]}-{black[turn + 1]}")
    assert (len(board.moves), board.fen()) == (apart, "W:WK29:BK1")
    assert board.outcome() == (Outcome(None, "repetition") if noticed else None)


@pytest.mark.parametrize(
    ("fen", "plies", "men_at", "reason"),
    [
        ("W:WK47:BK3", 10, (), "ending"),
        ("W:WK47,K48:BK3", 10, (), "ending"),
        ("B:WK47:BK3,K4", 10, (), "ending"),
        ("W:WK47,50:BK3", 10, (3, 7), "ending"),
        ("W:WK47,K48,K49:BK3", 32, (), "ending"),
        ("W:WK47,49,50:BK3", 32, (5, 21), "ending"),
        ("W:WK47,K48,K49,K50:BK3", 50, (), "ply_limit"),
        ("W:WK47,K48:BK3,4", 50, (), "ply_limit"),
    ],
)
def test_international_endings(fen, plies, men_at, reason):
    board = Board.from_fen(fen, "international")
    drift(board, plies, men_at, allowed=off_the_long_diagonal)
    assert_first_drawn_now(board, reason)


@pytest.mark.parametrize(
    ("quiet", "drawn_after"),
    [
        (24, 32),  # the capture on move 13 gives no 5 moves more
        (28, 32),
        (6, 18),  # the 5 moves of two against one end sooner
    ],
)
def test_a_capture_does_not_lift_the_16_moves(quiet, drawn_after):
    board = Board.from_fen("W:WK46,K47,K48:BK3", "international")
    drift(board, quiet, allowed=off_the_long_diagonal)
    give_up(board, kings=1)
    drift(board, drawn_after - len(board.moves))
    assert_first_drawn_now(board, "ending")


def test_a_double_capture_is_one_ply_of_the_16_moves():
    board = Board.from_fen("W:WK46,K47,K48:BK3", "international")
    drift(board, 24, allowed=off_the_long_diagonal)
    give_up(board, kings=2)
    drift(board, 32 - len(board.moves))
    assert_first_drawn_now(board, "ending")


def test_the_16_moves_go_on_when_only_men_are_left():
    board = played("B:WK9,49,50:BK3", "international", "3x25")
    drift(board, 31, men_at=range(1, 32, 2))
    assert_first_drawn_now(board, "ending")


@pytest.mark.parametrize(
    ("fen", "plies", "men_at"),
    [
        ("W:WK48,K49,K50:BK46", 10, ()),
        ("W:WK48,49,50:BK46", 10, (3,)),
        ("W:WK48,K49,46:BK5", 32, ()),  # it does not hold it alone
    ],
)
def test_a_lone_king_that_alone_holds_the_long_diagonal_draws_in_5_moves(fen, plies, men_at):
    def allowed(board, move):
        return board.turn == "white" or move.path[-1] in LONG_DIAGONAL_OF_10

    board = Board.from_fen(fen, "international")
    drift(board, plies, men_at, allowed)
    assert_first_drawn_now(board, "ending")


@pytest.mark.parametrize("variant", ["international", "russian"])
def test_men_alone_start_no_add_countsst_a_king(variant):
    board = Board.from_fen(
        "W:W49,50:BK3" if variant == "international" else "W:W31,32:BK3", variant
    )
    drift(board, 12, men_at=range(1, 12, 2))
    assert board.outcome() is None


def test_a_count_starts_with_the_crowning_that_makes_its_material():
    board = played("B:W6,50:BK3", "international", "3-9 6-1")
    drift(board, 10)
    assert_first_drawn_now(board, "ending")


def test_a_second_crowning_does_not_restart_the_add_countsst_a_lone_king():
    board = played("B:W6,K50:BK3", "international", "3-9 6-1")
    drift(board, 8)
    assert_first_drawn_now(board, "ending")


def test_a_count_starts_with_the_capture_that_makes_its_material():
    board = played("W:WK47,K48,25:BK3", "international", "25-20 3x25 48-43 25x48")
    assert board.fen() == "W:WK47:BK48"
    drift(board, 10)
    assert_first_drawn_now(board, "ending")


@pytest.mark.parametrize("variant", ["russian", "brazilian"])
@pytest.mark.parametrize(
    ("fen", "on_diagonal", "plies", "men_at"),
    [
        ("W:WK30:BK3", False, 10, ()),
        ("W:WK30,K31:BK3", False, 10, ()),
        ("W:WK30,32:BK3", False, 10, (3, 7)),
        ("W:WK30,K31,K32:BK4", True, 10, ()),
        ("W:WK30,31,32:BK4", True, 10, (5,)),
        ("W:WK30,K31,K32,28:BK3", False, 30, (15,)),
        ("W:WK30,K31,K32,28:BK4", True, 30, (15,)),
        ("W:WK30,K31,32:BK3", False, 60, (21, 41)),
    ],
)
def test_russian_endings_against_a_lone_king(variant, fen, on_diagonal, plies, men_at):
    board = Board.from_fen(fen, variant)
    drift(board, plies, men_at, black_king_keeps(on_diagonal))
    assert_first_drawn_now(board, "ending")


def test_three_kings_have_15_moves_whatever_the_ply_limit():
    board = Board.from_fen("W:WK30,K31,K32:BK3", "russian:ply_limit=none")
    drift(board, 30, allowed=black_king_keeps(on_diagonal=False))
    assert_first_drawn_now(board, "ending")


def test_leaving_the_long_diagonal_restarts_its_count():
    board = played("B:WK30,K31,K32:BK4", "russian", "4-8 30-21 8-3 21-30 3-8")
    drift(board, 10, allowed=black_king_keeps(on_diagonal=True))
    assert_first_drawn_now(board, "ending")


@pytest.mark.parametrize("variant", ["russian", "brazilian"])
@pytest.mark.parametrize(
    ("fen", "plies"),
    [
        ("W:WK30,32:BK3,1", 60),
        ("W:WK30,31,32:BK3,1", 60),
        ("W:WK30,31,32:BK3,1,2", 120),
        ("W:WK30,29,31,32:BK3,1,2", 120),
    ],
)
def test_russian_endings_with_kings_on_both_sides(variant, fen, plies):
    board = Board.from_fen(fen, variant)
    drift(board, plies, men_at=range(25, plies, 25))
    assert_first_drawn_now(board, "ending")


def test_eight_pieces_have_no_such_limit():
    board = Board.from_fen("W:WK30,29,31,32:BK3,1,2,4", "russian")
    drift(board, 130, men_at=range(25, 130, 25))
    assert board.outcome() is None


def test_a_crowning_restarts_the_count_with_kings_on_both_sides():
    board = played("B:WK30,5,32:BK3,2", "russian", "3-7 5-1")
    drift(board, 60, men_at=(25, 50))
    assert_first_drawn_now(board, "ending")


def test_one_turkish_piece_each_is_a_draw():
    board = played("W:Wc3:Bc4,h7", "turkish", "c3xc5")
    assert_first_drawn_now(board, "ending")


def test_one_turkish_piece_each_plays_on_while_a_capture_is_pending():
    board = played("W:Wc3:Bc4,Kh5", "turkish", "c3xc5")
    assert board.outcome() is None
    board.push("h5xa5")
    assert board.outcome() == Outcome("black", "no_pieces")


@pytest.mark.parametrize(
    ("move", "outcome"),
    [("27-32", Outcome("white", "blocked")), ("27-31", Outcome(None, "ply_limit"))],
)
def test_a_win_outranks_the_ply_limit(move, outcome):
    assert played("W:WK27:B28", "american:ply_limit=1", move).outcome() == outcome


def test_three_pool_kings_have_thirteen_moves_to_catch_one():
    board = Board.from_fen("B:WK32:BK1,K2,K3", "pool")
    drift(board, 26)
    assert_first_drawn_now(board, "ending")


@pytest.mark.parametrize(
    ("fen", "on_diagonal", "plies", "men_at"),
    [
        ("W:WKc1:BKb8", False, 10, ()),
        ("W:WK30,K31:BK3", False, 10, ()),
        ("W:WK30,32:BK3", False, 10, (3, 7)),
        ("W:WK30,K31,K32:BK4", True, 10, ()),
        ("W:WK30,K31,K32:BK3", False, 30, ()),
    ],
)
def test_czech_endings_against_a_lone_king(fen, on_diagonal, plies, men_at):
    board = Board.from_fen(fen, "czech" if plies < 30 else "czech:ply_limit=none")
    drift(board, plies, men_at, black_king_keeps(on_diagonal))
    assert_first_drawn_now(board, "ending")


def test_a_czech_force_of_three_that_has_a_man_has_no_count():
    board = Board.from_fen("W:WK30,K31,32:BK4", "czech")
    drift(board, 34, (15,), black_king_keeps(on_diagonal=True))
    assert board.outcome() is None


SPANISH_DIAGONAL = {1, 5, 10, 14, 19, 23, 28, 32}


def kings_keep_off_the_spanish_diagonal(_board, move):
    return move.path[-1] not in SPANISH_DIAGONAL


@pytest.mark.parametrize(
    ("fen", "moves", "plies"),
    [
        ("W:WK1,K2,K3:BK29", "", 24),
        ("W:WK1,K2,K3:BK29", "1-5 29-25 5-9", 21),
        ("W:WK4,K2,K3:BK29", "2-5", 24),
    ],
)
def test_three_spanish_kings_have_twelve_moves_from_taking_the_long_diagonal(fen, moves, plies):
    board = played(fen, "spanish", moves)
    drift(board, plies, allowed=kings_keep_off_the_spanish_diagonal)
    assert_first_drawn_now(board, "ending")


def test_three_spanish_kings_off_the_long_diagonal_have_only_the_ply_limit():
    board = Board.from_fen("W:WK4,K2,K3:BK29", "spanish")
    drift(board, 40, allowed=kings_keep_off_the_spanish_diagonal)
    assert_first_drawn_now(board, "ply_limit")


def test_the_turkish_draw_says_what_is_left():
    outcome = Board.from_fen("W:Wa2:Bh7", "turkish").outcome()
    assert str(outcome) == "Draw: each side has only one piece left"
