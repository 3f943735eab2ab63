import io
import re

import pytest

from checkers_env import VARIANTS, Annotation, Board, Comment, PdnGame, Variation, read_pdn
from tests.env.pdn.support import GOOD_GAME, GOOD_MOVES, move_texts, random_game, read_all, read_one

# The man on 2 reaches 18 by way of 9 or of 11.
FORK = '[GameType "21"]\n[FEN "B:W6,7,14,15,32:B2,4"]\n'


@pytest.mark.parametrize(
    "text",
    [
        "1. 11-15 22-18 2. 15x22 25x18",
        "1.11-15 22-18 2.15x22 25x18*",
        "11-15 22-18 15x22 25x18",
        "1. 11x15 22x18 2. 15-22 25:18",
        "01. 11- 15 22 - 18 02. 15 x 22 25X18",
        "1. 11-15, 22-18; 2. 15x22, 25x18.",
        "1 11-15 22-18 2 15x22 25x18",
        "1. 11-15 1... 22-18 2. 15x22 2. ... 25x18",
        "11\N{EN DASH}15\N{NO-BREAK SPACE}22\N{MINUS SIGN}18 15\N{MULTIPLICATION SIGN}22 25x18",
        "1. 11-15 22-18 2. 15x22* 25x18 *",
        "% 9-13\n1. 11-15 ; or 9-14\n22-18 2. 15x22 25x18Timeranout. 1-0\x1a",
        "1. 11-15 { a { b } 9-13 } 22-18 { c { d } 2. 15x22 25x18",
        'My 20 best (12.03.2024)\n=====\n[Event "x"]\n1. 11-15 22-18 2. 15x22 25x18 *\n\nPage 3',
    ],
)
def test_spellings_of_one_game(text):
    game = read_one(text)
    assert (game.error, move_texts(game)) == (None, GOOD_MOVES)


@pytest.mark.parametrize("space", ["\t", "\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}"])
def test_any_kind_of_space_parts_words(space):
    text = ' [Variant "Brazilian draughts"] \n[FEN "W:Wc3, Ke1:Bd4, h8"]\n\n1 . c3 x e5 1 - 0\n'
    games = read_all(text.replace(" ", space) * 2)
    assert [(game.rules.name, game.fen, move_texts(game), game.result) for game in games] == [
        ("brazilian", "W:W22,K31:B4,18", ["22x15"], "white")
    ] * 2


@pytest.mark.parametrize(
    "moves",
    [
        "c3-d4 f6-e5 d4xf6 g7xe5",
        "c3d4 f6e5 d4:f6 G7:E5",
        "cd4 fe5 d:f6 ge5",
        "\N{CYRILLIC SMALL LETTER ES}3-d4 f6-e5 d4\N{CYRILLIC SMALL LETTER HA}f6 g7:e5",
    ],
)
def test_russian_spellings(moves):
    game = read_one(moves)
    assert game.rules.name == "russian"
    assert [move.algebraic() for move in game.moves] == ["c3-d4", "f6-e5", "d4xf6", "g7xe5"]


@pytest.mark.parametrize(
    ("line", "value"),
    [
        (r'[Event "a \"b\" \\ c"]', 'a "b" \\ c'),
        ('[Event "a "b" c"]', 'a "b" c'),
        (r'[Event "C:\games\"]', "C:\\games\\"),
        ('[ Event   "a [b] {c" ]', "a [b] {c"),
        ('[Event "11.1]', "11.1"),
        ('[Event "a"', "a"),
        ("[Event a b]", "a b"),
        ("[Event “a”]", "a"),
        ('[Event "a\nb"]', "a\nb"),
    ],
)
def test_spellings_of_a_tag(line, value):
    game = read_one(f'{line}\n[Top-Line "x"]\n1. 11-15 *')
    assert (game.tags, move_texts(game)) == ({"Event": value, "Top-Line": "x"}, ["11-15"])


@pytest.mark.parametrize(
    ("text", "plies"),
    [
        ("1. 11-15 * 1. 9-13 22-18 1-0 1. 9-14", [1, 2, 1]),
        ('[A "1"] 1. 11-15 [A "2"] 1. 9-13 22-18', [1, 2]),
        ("1. 11-15 23-19 8-11\n1. 9-13 22-18\n", [3, 2]),
        ('[FEN "W:W18:B1"]\n[FEN "W:W19:B1"]\n', [0, 0]),
        ('[A "1"]\n[B "1"]\n\n[B "2"]\n1. 11-15', [0, 1]),
        ("1. 11-15 (1. 9-13 1-0) 22-18 1-0 *\n*\n", [2]),
        ("\n% nothing\n{at all}\n", []),
        ("", []),
    ],
)
def test_where_games_end(text, plies):
    assert [(len(game.moves), game.error) for game in read_all(text)] == [(n, None) for n in plies]


def test_notes_keep_their_places():
    text = "{Start} 1. 11-15!? $3 (1. 9-13 {weak} (1. 12-16?)) 22-18(!) 1-0 {Time}\n\n{Next} 9-14"
    first, second = read_all(text)
    inner = Variation(("1.", "12-16", Annotation("?")))
    assert first.notes == {
        0: [Comment("Start")],
        1: [Annotation("!?"), Annotation("$3"), Variation(("1.", "9-13", Comment("weak"), inner))],
        2: [Annotation("(!)"), Comment("Time")],
    }
    assert second.notes == {0: [Comment("Next")]}


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("1. 11-15 1-0", "black"),
        ("1. 11-15 0-1", "white"),
        ("1. 11-15 ½-½", "draw"),
        ("1. 11-15 1-0 *", "black"),
        ("1. 32-28 2-0", "white"),
        ("1. 32-28 1-0", "white"),
        ("1. 32-28 1-1", "draw"),
        ("1. 32-28 0-2", "black"),
        ("1. cd4 1:0", "white"),
        ("1. cd4 1/2:1/2", "draw"),
        ('[Result "0-1"] 1. cd4 *', "black"),
        ('[FEN "W:W18:B1"] 1. 18-14 1-0', "black"),
        ('[Result "4-6"] 1. 32-28 4-6', None),
        ("1. 11-15 0-0", None),
    ],
)
def test_results_follow_each_games_custom(text, result):
    game = read_one(text)
    assert (game.result, game.error, len(game.moves)) == (result, None, 1)


def test_a_move_may_start_like_a_result():
    game = read_one('[FEN "W:WK1:BK50"] 1. 1-18 50-44 1-1')
    assert (move_texts(game), game.result) == (["1-18", "50-44"], "draw")


@pytest.mark.parametrize(("reply", "route"), [("7-3", "2x9x18"), ("6-1", "2x11x18")])
def test_a_later_move_settles_a_short_one(reply, route):
    game = read_one(f"{FORK}1. 2x18 32-28 2. 18-22 {reply} *")
    assert (game.error, move_texts(game)) == (None, [route, "32-28", "18-22", reply])


def test_a_short_move_that_nothing_settles_is_not_guessed():
    game = read_one(f"{FORK}\n1. 2x18 32-28 *")
    assert re.match(r"game 1, line 4: ply 1: '2x18' is ambiguous.*2x9x18 or 2x11x18", game.error)
    assert game.moves == []


def test_the_error_after_a_short_move_is_the_later_one():
    assert "ply 3: '18-14' is illegal" in read_one(f"{FORK}1. 2x18 32-28 2. 18-14 *").error


def test_a_long_capture_may_leave_out_squares():
    assert move_texts(read_one('[FEN "B:W6,7,14,15,23:B2"] 1. 2x11x27 *')) == ["2x11x18x27"]


def test_a_game_goes_on_past_an_unclaimed_draw():
    game = read_one('[FEN "B:WK32:BK1"]\n' + "1-5 32-28 5-1 28-32 " * 30 + "1-6 0-1")
    assert (game.error, len(game.moves), game.end().fen()) == (None, 121, "W:WK32:BK6")


@pytest.mark.parametrize(
    ("text", "fen"),
    [
        ('[fen "W:W31-32,K05:B1."]', "W:WK5,31,32:B1"),
        ('[FEN "?:W18:B1"] 18-14', "W:W18:B1"),
        ('[FEN "?:W18:B1"] 1-5', "B:W18:B1"),
        ('/FEN "W:W18:B1"/ 18-14', "W:W18:B1"),
        ('[FEN ""] 11-15', Board().fen()),
    ],
)
def test_set_ups(text, fen):
    game = read_one(text)
    assert (game.error, game.start().fen()) == (None, fen)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_moves_tell_the_rule_set(variant):
    for seed in range(4):
        board = random_game(variant, seed)
        game = read_one(str(PdnGame.from_board(board)).partition("\n\n")[2])
        assert (game.error, game.end().fen()) == (None, board.fen())


@pytest.mark.parametrize("tag", ["", '[GameType "25"]'])
def test_a_game_without_moves_is_like_the_others(tag):
    games = read_all(f'{tag} 1. c3-d4 *\n\n[Result "1-0"] 1-0')
    assert [game.rules.name for game in games] == ["russian", "russian"]
    assert games[1].result == "white"


def test_variant_overrides_the_file():
    text = '[GameType "40"] 1. c3-d4 *'
    assert read_one(text, "brazilian").rules == VARIANTS["brazilian"]
    with pytest.raises(ValueError, match="did you mean 'russian'"):
        read_pdn(io.StringIO(text), "rusian")


@pytest.mark.parametrize(
    ("bad", "line", "cause"),
    [
        ("1. 11-15 22-18\n2. 8-11 *", 8, "ply 3: '8-11' is illegal: a capture is available"),
        ("1. c3-d4 f6-e5 2. a3-b4 *", 7, "must be played: d4xf6 (no GameType"),
        ("1. cd4 fe5 2. ab4 *", 7, "'ab4' is illegal: the legal moves are d4xf6"),
        ("1. 5-9 *", 7, "the landing square 9 is taken"),
        ('[FEN "W:W18:B5"] 18-12 *', 7, "not along a diagonal"),  # as it would be on 10x10
        ("1. 11-15 22-81 *", 7, "square 81 is off the board"),
        ("1. 11-15 2z-18 *", 7, "ply 2: '2z-18' is not a move"),
        ("1. - - *", 7, "'-' is not a move"),
        ("1. 11-15\n{ oh 22-18 *", 8, "a comment is never closed"),
        ("1. 11-15\n( 9-13 *", 8, "a variation is never closed"),
        ("1. 11-15 ) 22-18 *", 7, "')' closes no variation"),
        ('1. 11-15 /FEN "W:W18:B1"/ *', 7, "set up in the middle"),
        ('[FEN "W:W18:B14"] 18x9 9-5 *', 7, "the game is over"),
        ('[FEN "W:W18,18:B1"] *', 7, "two pieces stand on square 18"),
        ('[FEN "W:W1:B5"] *', 7, "stands on its crowning row"),
        ('[GameType "40,W,10,10,N2,0"] 32-28 *', 7, "Frisian, a rule set that is not supported"),
        ('[GameType "40"] 32-28 *', 7, "Frisian"),
        ('[GameType "20"]\n[Variant "Antidraughts"] 32-28 *', 8, "Antidraughts is a giveaway"),
        ('[GameType "20,W,12,12,N2,0"] *', 7, "board size that is not supported"),
        ('[GameType "21,B,8,8,N1,1"] *', 7, "mirrored board"),
        ('[GameType "99"] *', 7, "not a known rule set"),
        ('[Variant "american:ply_limit=0"] *', 7, "ply_limit must be"),
    ],
)
@pytest.mark.parametrize("last_comment", ["", "{fine}"])
def test_a_bad_game_is_reported_and_the_rest_are_read(bad, line, cause, last_comment):
    before, game, after = read_all(f'{GOOD_GAME}[Event "Bad"]\n{bad}\n\n{GOOD_GAME}{last_comment}')
    assert game.error.startswith(f"game 2, line {line}: ")
    assert cause in game.error
    assert game.tags["Event"] == "Bad"
    assert before == after
    assert move_texts(after) == GOOD_MOVES


def test_a_bad_game_keeps_the_moves_before_its_fault():
    game = read_one("1. 11-15 22-18 2. 8-11 *")
    assert game.end().moves == tuple(game.moves)
    assert move_texts(game) == ["11-15", "22-18"]


def test_a_rule_set_that_we_do_not_play_has_no_board():
    with pytest.raises(ValueError, match="Frisian"):
        read_one('[GameType "40"] 1. 21-17 *').end()


def test_a_file_of_prose_says_so():
    assert "this is not PDN" in read_one("Dear Sir,\nhere are 3 games.").error


def test_a_record_may_be_in_upper_case():
    text = '[Variant "russian:ply_limit=9"]\n[FEN "W:Wc3,Ka1:Bf6,h8"]\n1. c3-d4 f6-e5 2. d4xf6 *'
    game = read_one(text.upper())
    assert (game.error, game.rules.ply_limit, game.end().fen()) == (None, 9, "B:W11,K29:B4")
