import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from checkers_env import (
    VARIANTS,
    Board,
    Games,
    IllegalMoveError,
    Outcome,
    Piece,
    choose_moves,
    perft,
)

COPIES = [Board.copy, copy.copy, copy.deepcopy, lambda board: pickle.loads(pickle.dumps(board))]
THERE_AND_BACK = ["4-8", "29-25", "8-4", "25-29"]


def state(board):
    return board.fen(), board.moves, board.legal_moves(), board.outcome(), board.record.tobytes()


def test_the_start():
    board = Board()
    assert (board.turn, board.moves, board.outcome()) == ("black", (), None)
    assert " ".join(map(str, board.legal_moves())) == "9-13 9-14 10-14 10-15 11-15 11-16 12-16"
    assert board.pieces() == {
        **dict.fromkeys(range(1, 13), Piece("black")),
        **dict.fromkeys(range(21, 33), Piece("white")),
    }


@pytest.mark.parametrize(
    "text",
    [
        "9x18x27",
        "9x27",
        "9-27",
        "09x18x27",
        " 9 x 18 x 27\n",
        "b6xd4xf2",
        "B6:D4:F2",
        "b6f2",
        "9\N{MULTIPLICATION SIGN}27",
    ],
)
def test_spellings_of_one_move(text):
    move = Board.from_fen("B:W14,16,23:B9,11").push(text)
    assert (move.path, move.captures) == ((9, 18, 27), (14, 23))
    assert (str(move), move.algebraic(), repr(move)) == ("9x18x27", "b6xd4xf2", "<Move 9x18x27>")


def test_algebraic_names_reach_the_tenth_rank():
    board = Board.from_fen("W:Wa9:B25", "international")
    assert board.push("a9b10").algebraic() == "a9-b10"


def test_a_short_move_is_accepted_when_its_routes_have_one_effect():
    board = Board.from_fen("B:W14,15,22,23:BK10")
    board.push("10x10")
    assert board.fen() == "W:W:BK10"


def test_one_square_on_the_way_settles_a_short_move():
    board = Board.from_fen("B:W14,15,22,23:BK10")
    assert str(board.parse_move("10x19x17x10")) == "10x19x26x17x10"


@pytest.mark.parametrize("variant", VARIANTS)
def test_pop_restores_every_earlier_state(variant):
    board, rng, states = Board(variant), random.Random(variant), []
    while not board.outcome():
        states.append(state(board))
        board.push(rng.choice(board.legal_moves()))
    assert state(board.root()) == states[0]
    for move in reversed(board.moves):
        assert board.pop() == move
        assert state(board) == states.pop()
    with pytest.raises(IndexError, match="no move to take back"):
        board.pop()


def test_what_a_board_returns_is_the_callers_to_change():
    board = Board()
    board.legal_moves().clear()
    board.pieces().clear()
    assert state(board) == state(Board())


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_copy_keeps_the_history_and_goes_its_own_way(duplicate):
    board = Board.from_fen("B:WK29:BK4", "american:ply_limit=50")
    for move in (THERE_AND_BACK * 2)[:-1]:
        board.push(move)
    before, other = state(board), duplicate(board)
    assert (other.rules, other.moves) == (board.rules, board.moves)
    other.push(board.parse_move(THERE_AND_BACK[-1]))
    assert other.outcome() == Outcome(None, "repetition")
    while other.moves:
        other.pop()
    assert other.fen() == "B:WK29:BK4"
    assert state(board) == before


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_copy_keeps_a_resignation(duplicate):
    board = Board()
    board.resign()
    assert duplicate(board).outcome() == Outcome("white", "resignation")


@pytest.mark.parametrize("variant", [*VARIANTS, "german:crowning=ends_turn"])
def test_repr_rebuilds_the_position(variant):
    board = Board(variant)
    board.push(board.legal_moves()[0])
    again = eval(repr(board))
    assert (again.fen(), again.rules) == (board.fen(), board.rules)


@pytest.mark.parametrize(
    ("fen", "outcome", "words"),
    [
        ("B:W18", Outcome("white", "no_pieces"), "White wins: Black has no pieces left"),
        ("W:W5:B1", Outcome("black", "blocked"), "Black wins: White has no move"),
    ],
)
def test_a_player_with_no_move_loses(fen, outcome, words):
    board = Board.from_fen(fen)
    assert (board.outcome(), str(board.outcome()), board.legal_moves()) == (outcome, words, [])
    for declare in (board.resign, board.agree_draw):
        with pytest.raises(IllegalMoveError, match="the game is over"):
            declare()
    assert board.outcome() == outcome


def test_a_blocked_player_loses_only_on_their_own_turn():
    board = Board.from_fen("B:W5:B1")
    assert board.outcome() is None
    board.push("1-6")
    assert board.outcome() is None


@pytest.mark.parametrize(
    ("declare", "outcome"),
    [
        (Board.resign, Outcome("black", "resignation")),
        (lambda board: board.resign("black"), Outcome("white", "resignation")),
        (Board.agree_draw, Outcome(None, "agreement")),
    ],
)
def test_a_declared_result_ends_the_game_until_a_move_is_taken_back(declare, outcome):
    board = Board()
    board.push("9-13")
    declare(board)
    assert board.legal_moves() == []
    for refused in (lambda: board.push("22-18"), board.resign, board.agree_draw):
        with pytest.raises(IllegalMoveError, match="the game is over"):
            refused()
    assert board.outcome() == outcome
    board.pop()
    assert state(board) == state(Board())


def test_only_a_colour_can_resign():
    with pytest.raises(ValueError, match="'black' or 'white', not 'red'"):
        Board().resign("red")


def test_play_may_go_on_past_a_draw_that_nobody_claims():
    board = Board.from_fen("B:WK29:BK4,1")
    for move in THERE_AND_BACK * 2:
        board.push(move)
    assert str(board.outcome()) == "Draw: the position has repeated"
    board.push("1-5")
    assert board.outcome() is None


def test_actions_are_seen_from_the_movers_side():
    board = Board()
    assert board.actions("9-13") == [(24 - 1) * 4 + 1]
    board.push("9-13")
    assert board.actions("24-20") == [(24 - 1) * 4 + 1]
    assert str(board.move_from_actions(np.array([93]))) == "24-20"


def test_actions_must_make_one_whole_turn():
    board = Board.from_fen("B:W14,23:B9")
    first, second = board.actions("9x18x27")
    for actions in ([], [first], [second, first], [first, second, second], [-1], [2**70]):
        with pytest.raises(IllegalMoveError, match="not a whole legal turn"):
            board.move_from_actions(actions)
    with pytest.raises(TypeError):
        board.move_from_actions([first + 0.5, second])


def test_a_game_in_mid_capture_is_no_board():
    board = Board.from_fen("B:W14,23:B9")
    games = Games.from_boards([board])
    games.step(board.actions("9x18x27")[:1])
    with pytest.raises(ValueError, match="in the middle"):
        games.board(0)


def test_boards_on_several_threads_play_the_games_that_they_play_alone():
    def game(seed):
        board, rng = Board("international"), random.Random(seed)
        while not board.outcome():
            board.push(rng.choice(board.legal_moves()))
        return board.moves

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(game, range(100))) == list(map(game, range(100)))


def test_a_board_draws_itself():
    board = Board.from_fen("W:WK29:B1")
    assert str(board).splitlines()[7].split() == ["1", "W", ".", ".", ".", "29-32"]
    assert board._repr_png_().startswith(b"\x89PNG")


def test_a_move_of_another_game_is_not_taken_for_one_that_reads_alike():
    flight = Board.from_fen("B:W32:BK9", "german").parse_move("9-27")
    board = Board.from_fen("B:W14,23:B9")
    with pytest.raises(IllegalMoveError, match="a move of another game, and differs from 9x18x27"):
        board.push(flight)
    assert str(board.push(str(flight))) == "9x18x27"


def test_boards_may_come_from_any_iterable():
    class First:
        def choose(self, board):
            return board.legal_moves()[0]

    assert list(map(str, choose_moves(First(), (Board() for _ in range(2))))) == ["9-13"] * 2
    assert len(Games.from_boards(map(Board, ["russian"] * 3))) == 3
    with pytest.raises(TypeError, match="must be Board objects"):
        choose_moves(First(), ["W:W18:B14"])


@pytest.mark.parametrize("use", [lambda fen: perft(fen, 1), lambda fen: Games.from_boards([fen])])
def test_a_fen_in_place_of_a_board_is_named_as_the_mistake(use):
    with pytest.raises(TypeError, match="expected a Board, not str"):
        use(Board().fen())


def test_a_pickled_environment_of_another_release_is_refused():
    state = vars(Games.from_boards([Board()]))
    with pytest.raises(ValueError, match="from another release"):
        Games.__new__(Games).__setstate__({name: state[name] for name in ("rules", "records")})


def test_a_pickle_with_another_releases_records_is_refused():
    board, games = Board(), Games.from_boards([Board()])
    old = np.zeros(1, [("own", np.int64), ("history", np.int64, 256)])
    board._records, games.records = [old], old
    for holder in (board, games):
        with pytest.raises(ValueError, match="from another release"):
            pickle.loads(pickle.dumps(holder))


@pytest.mark.parametrize("actions", [93, [93.7], [[93]], ["9-13"]])
def test_a_replay_takes_only_a_list_of_integers(actions):
    with pytest.raises(TypeError, match="actions must be a list of integers"):
        Board().replay(actions)


def test_a_replay_plays_nothing_after_a_resignation():
    board = Board()
    actions = board.actions("9-13")
    assert (board.replay([]), board.copy().replay(actions)) == (0, 1)
    board.resign()
    assert (board.replay(actions), board.moves) == (0, ())
