import io
import random
from dataclasses import replace

import pytest

from checkers_env import (
    VARIANTS,
    Annotation,
    Board,
    Comment,
    IllegalMoveError,
    PdnGame,
    Rules,
    Variation,
    games_to_arrays,
    read_pdn,
    write_pdn,
)
from checkers_env.pdn.escapes import escape_comment, escape_tag
from tests.env.pdn.support import GOOD_GAME, effects, random_game, read_all, read_one

DERIVED = [
    "american:ply_limit=30",
    "german:crowning=ends_turn",
    "international:repetition_limit=none,endings=none",
    Rules(name="mine", size=10, rows=2, kings="fly"),
    Rules(size=6, rows=1, lines="orthogonal"),
]
PYDRAUGHTS_NAMES = {
    "american": "english",
    "international": "standard",
    "russian": "russian",
    "brazilian": "brazilian",
    "turkish": "turkish",
}


def played(variant, moves, fen=None):
    board = Board.from_fen(fen, variant) if fen else Board(variant)
    for move in moves.split():
        board.push(move)
    return board


def test_a_game_as_a_person_sees_it():
    board = played("international", "19-23 28x19", "B:W28:B19")
    game = PdnGame.from_board(board, {"White": "Ann", "Round": 3})
    game.notes[1] = [Annotation("??"), Comment("Loses."), Variation(("1...", "19-24"))]
    assert str(game) == (
        '[White "Ann"]\n[Round "3"]\n[Result "2-0"]\n[GameType "20"]\n[SetUp "1"]\n'
        '[FEN "B:W28:B19"]\n\n1... 19-23?? {Loses.} ( 1... 19-24 ) 2. 28x19 2-0\n'
    )


@pytest.mark.parametrize(
    ("variant", "move", "result", "text"),
    [
        ("american", "11-15", "black", "1. 11-15 1-0"),
        ("german", "11-15", "white", "1. 11-15 0-1"),
        ("international", "32-28", "draw", "1. 32-28 1-1"),
        ("russian", "22-18", "white", "1. c3-d4 1-0"),
        ("brazilian", "22-18", "draw", "1. c3-d4 1/2-1/2"),
        ("turkish", "c3-c4", None, "1. c3-c4 *"),
    ],
)
def test_notation_and_results_follow_custom(variant, move, result, text):
    assert str(PdnGame.from_board(played(variant, move), result=result)).endswith(f"\n\n{text}\n")


def test_where_the_result_comes_from():
    board = played("american", "11-15")
    assert PdnGame.from_board(board, {"Result": "0-1"}).result == "white"
    board.resign()
    assert PdnGame.from_board(board, {"Result": "*"}).tags["Result"] == "1-0"
    assert PdnGame.from_board(board, result="draw").result == "draw"
    with pytest.raises(ValueError, match="a result is"):
        PdnGame.from_board(board, result="1-0")


def test_a_capture_is_long_where_it_must_be_or_on_request():
    only = PdnGame.from_board(played("american", "2x18", "B:W6,14,32:B2"))
    assert "1. 2x18 *" in str(only)
    assert "1. 2x9x18 *" in only.text(long_captures=True)
    forked = PdnGame.from_board(played("american", "2x11x18", "B:W6,7,14,15:B2"))
    assert "1. 2x11x18 *" in str(forked)


@pytest.mark.parametrize("landing", [28, 32, 37])
def test_routes_that_take_the_same_pieces_are_written_by_their_ends(landing):
    game = PdnGame.from_board(played("international", f"46x{landing}x5", "W:WK46:B41,23"))
    assert "1. 46x5 " in str(game)
    assert "1. 46x37x5 " in game.text(long_captures=True)
    assert read_one(str(game)).moves == [game.start().parse_move("46x5")]
    assert read_one(str(game)).moves[0].path == (46, 37, 5)


def test_a_route_that_the_first_release_wrote_out_is_kept():
    game = read_one('[Result "2-0"]\n[GameType "20"]\n[FEN "W:WK46:B41,23"]\n\n1. 46x28x5 2-0\n')
    assert (game.moves[0].path, game.result) == ((46, 28, 5), "white")


def test_a_king_that_does_not_turn_is_written_right_behind_its_victim():
    """The two routes of the standard's own diagram."""
    written = set()
    for move in Board.from_fen("W:WK47:B42,29,19,14,31", "international").legal_moves():
        board = played("international", str(move), "W:WK47:B42,29,19,14,31")
        game = PdnGame.from_board(board)
        assert read_one(str(game)).end().fen() == board.fen()
        written.add(str(game).split()[-2])
    assert written == {"47x38x24x13x36", "47x38x20x9x36"}


@pytest.mark.parametrize("variant", [*VARIANTS, *DERIVED], ids=str)
@pytest.mark.parametrize("long_captures", [False, True])
def test_random_games_survive_a_round_trip(variant, long_captures, tmp_path):
    boards = [random_game(variant, seed, plies=150) for seed in range(6)]
    for cut in (3, 4):  # set-ups with either side to move
        fen = random_game(variant, 0, plies=cut).fen()
        boards.append(played(variant, " ".join(map(str, boards[0].moves[cut:])), fen))
    games = [PdnGame.from_board(board, {"Round": n}) for n, board in enumerate(boards)]
    assert write_pdn(tmp_path / "a.pdn", iter(games), long_captures=long_captures) == len(games)
    again = list(read_pdn(tmp_path / "a.pdn"))
    assert list(map(effects, again)) == list(map(effects, games))
    assert [replace(game, moves=[]) for game in again] == [replace(g, moves=[]) for g in games]
    assert [game.end().fen() for game in again] == [board.fen() for board in boards]
    assert {game.rules for game in again} == {boards[0].rules}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_games_end_has_the_history_of_the_board_that_played_it(variant):
    board = random_game(variant, 1)
    end = read_one(str(PdnGame.from_board(board))).end()
    assert (end.moves, end.outcome()) == (board.moves, board.outcome())
    while board.moves:
        assert end.record.tobytes() == board.record.tobytes()
        assert end.pop() == board.pop()
    end.push(end.legal_moves()[0])
    assert (len(end.moves), end.root().fen()) == (1, board.fen())


def test_the_end_follows_edits_to_the_moves():
    game = read_one(GOOD_GAME)
    del game.moves[2:]
    assert game.end().fen() == played("american", "11-15 22-18").fen()
    game.moves.reverse()
    with pytest.raises(IllegalMoveError, match="ply 1: '22-18' is illegal"):
        game.end()


def test_any_text_survives_in_tags_and_comments():
    pieces = [
        *'"\\{}[]()%;*& \n\r\t\0\x1a\ufeff\ud800é高',
        "&#125;",
        "1-0",
        '\n[Event "x"]\n',
        "\n\n",
    ]
    chance = random.Random(0)
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=chance.randrange(6)))
        game = PdnGame.from_board(played("american", "11-15"), {"Event": text})
        game.notes = {0: [Comment(text)], 1: [Variation(("9-13", Comment(text)))]}
        assert read_all(str(game) * 2) == [game, game]


def test_bad_games_are_written_as_they_came():
    bad = ['[GameType "40"]\n1. 21-17 12-15 1-0\n', '[Event "x"]\n1. 11-15  11-15 {slip}\n']
    written = io.StringIO()
    write_pdn(written, read_all("".join([*bad, GOOD_GAME])))
    assert written.getvalue().startswith(f"{bad[0]}\n{bad[1]}*\n\n")
    assert [bool(game.error) for game in read_all(written.getvalue())] == [True, True, False]


def test_tags_of_other_programs_are_kept():
    game = read_one(
        str(read_one('[Variant "Old Fourteenth"] [Result "4-6"] 1. 11-15 4-6', "american"))
    )
    assert game.tags == {"Result": "4-6", "Variant": "Old Fourteenth", "GameType": "21"}


def test_a_file_may_be_rewritten_from_itself(tmp_path):
    path = tmp_path / "a.pdn"
    path.write_text(GOOD_GAME * 3)
    assert write_pdn(path, read_pdn(path)) == 3
    assert [len(game.moves) for game in read_pdn(path)] == [4] * 3


@pytest.mark.parametrize(
    ("spoil", "error", "cause"),
    [
        (lambda game: game.moves.reverse(), IllegalMoveError, "ply 1: '25x18' is illegal"),
        (lambda game: game.tags.update({"My tag": "x"}), ValueError, "a tag's name"),
        (lambda game: game.notes.update({9: [Comment("x")]}), ValueError, "only 4 plies"),
        (lambda game: game.notes.update({1: ["text"]}), TypeError, "a note is"),
    ],
)
def test_a_failed_write_leaves_the_old_file(spoil, error, cause, tmp_path):
    path, games = tmp_path / "a.pdn", read_all(GOOD_GAME * 2)
    path.write_text("old")
    spoil(games[1])
    with pytest.raises(error, match=cause):
        write_pdn(path, games)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize("use", [games_to_arrays, lambda games: write_pdn(io.StringIO(), games)])
def test_one_game_stands_for_a_list_and_a_board_for_neither(use):
    assert use(read_one(GOOD_GAME))
    for wrong in (Board(), [Board()]):
        with pytest.raises(TypeError, match="expected a PdnGame"):
            use(wrong)


def test_an_unwritable_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing.a\.pdn"):
        write_pdn(tmp_path / "missing" / "a.pdn", [])


def test_open_files_take_text_or_bytes():
    text, data = io.StringIO(), io.BytesIO()
    for file in (text, data):
        write_pdn(file, read_all('[Event "é"] 1. 11-15 *'))
    assert data.getvalue() == text.getvalue().encode() != b""


@pytest.mark.parametrize("variant", PYDRAUGHTS_NAMES)
@pytest.mark.parametrize("long_captures", [False, True])
def test_pydraughts_replays_what_we_write(variant, long_captures, tmp_path):
    draughts, their_pdn = pytest.importorskip("draughts"), pytest.importorskip("draughts.PDN")
    boards = [random_game(variant, long_captures, plies=45)]
    boards.append(Board.from_fen(boards[0].root().fen(), variant))
    for _ in range(2 + (variant == "american")):  # pydraughts repeats Black's move after a FEN
        boards[1].push(boards[1].legal_moves()[0])
    boards[1] = Board.from_fen(boards[1].fen(), variant)
    for _ in range(5):
        boards[1].push(boards[1].legal_moves()[-1])
    games = [PdnGame.from_board(board, {"Event": "Тест"}, result="draw") for board in boards]
    games[0].notes = {3: [Annotation("!"), Comment("A plan."), Variation(("2...", "1-5"))]}
    write_pdn(tmp_path / "a.pdn", games, long_captures=long_captures)

    theirs = their_pdn.PDNReader(filename=str(tmp_path / "a.pdn")).games
    for game, board in zip(theirs, boards, strict=True):
        assert (game.variant, game.tags["Event"]) == (PYDRAUGHTS_NAMES[variant], "Тест")
        assert game.game_ending == ("1-1" if variant == "international" else "1/2-1/2")
        their_board = draughts.Board(game.variant, game.tags.get("FEN", "startpos"))
        for move in game.moves:
            their_board.push(draughts.Move(their_board, pdn_move=move))
        assert Board.from_fen(their_board.fen, variant).fen() == board.fen()


def test_no_control_character_is_written():
    controls = "".join(map(chr, [*range(9), *range(11, 32), *range(127, 160)]))
    for escape in (escape_tag, escape_comment):
        assert escape(controls).isprintable()
