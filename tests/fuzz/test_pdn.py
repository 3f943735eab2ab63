"""Game files and lists of openings. A game that replays must survive being written."""

import io
import random
from functools import cache

from checkers_env import Board, read_openings
from checkers_env.pdn import PdnGame, games_to_arrays, read_pdn, write_pdn
from tests.env.pdn.support import effects
from tests.env.rules.sampling import capture_position
from tests.fuzz.mutations import any_rules, saved, spoiled, spoiled_bytes, variant_text

RECORDS = [
    '[Event "Сергей"]\n[GameType "21"]\n\n{A\n[Tag "in a comment"]\n} 1. 11-15!? (1. 9-13 {x {y} z}'
    " (1. 12-16 $2)) 22-18 2. 15x22 25x18 1/2-1/2 {agreed}\n\n",
    '[FEN "B:W6,7,14,15,32:B2,4"]\n1. 2x18 32-28 2. 18-22 7-3 *\n',
    '[Variant "russian:ply_limit=9"]\n1. cd4 fe5 2. d:f6 g7xe5 1:0\n',
    '[GameType "30,W,8,8,A0,0"]\n[FEN "W:WKa1,c2:Ba4,c6,e5"]\n1. a1xc6 e5-e4 *\n',
    '[GameType "20"]\n1. 32-28 19-23 2. 28x19 14x23 /FEN "W:W31:B1"/ 2-0\n',
    'A title, 1. May\n[FEN "?:W18:B6,14"]\n[Result "4-6"]\n1... 18x2 ; a remark\n4-6\n',
    '[Variant "American/English"]\n1. c3-d4 h6-g5 2. a3-b4 d6-c5 3. b4xd6 c7xe5 4. e5xc3 0-1\n',
    '[GameType "21,W,8,8,N3,0"]\n[White "A"]\n[FEN "W:W22:B1"]\n1. 22-18 (1. 22-19) *\n',
    '[GameType "30"]\n[FEN "W:Wa2,e3:Be4,f5,h7"]\n1. e3xe4xf5 *\n',
    "1. 33-28 18-23 2. 31-27 12-18 3. 27-22 18x27x22 *\n",
    "1) 11-15 24-20\n2) 9-13 22-18\n",
    "W:W18,K30:B6,14  # a list of FENs\nB:W21-32:B1-12\n",
]
WORDS = [
    *'[]{}()"\\/*%;$!?.:-x \n0123456789acjKWB',
    *("1-0", "2-0", "½-½", "&#125;", "&#55296;", '[FEN "', '[Result "', "\n\n", "1. ", "$1"),
    *("{ {", "[A ", '"]', "e.p. ", "--", "\N{CYRILLIC SMALL LETTER ES}3"),
]


@cache
def played_record(number):
    """Random play, from the start or from a position that is rich in captures."""
    rng = random.Random(number)
    rules = any_rules(rng)
    board = Board(rules)
    if number % 2 and rules.men_per_side > 3:
        board = Board.from_fen(capture_position(rules, rng).fen(), rules)
    while (moves := board.legal_moves()) and rng.random() < 0.95:
        board.push(rng.choice(moves))
    return PdnGame.from_board(board, {"Event": "é"}).text(long_captures=rng.random() < 0.5)


def make_record(rng):
    text = rng.choice(RECORDS) if rng.random() < 0.5 else played_record(rng.randrange(150))
    if rng.random() < 0.15:
        text = "".join(line for line in text.splitlines(True) if "GameType" not in line)
    if rng.random() < 0.15:
        text = f'[Variant "{variant_text(rng)}"]\n{text}'
    if rng.random() < 0.1:  # moves that name only their ends, or not even those
        words = text.split(" ")
        words[rng.randrange(len(words))] = rng.choice(words)
        text = " ".join(words)
    return spoiled(rng, text, WORDS)


def make_file(rng):
    data = saved(rng, "".join(make_record(rng) for _ in range(rng.randint(1, 2))))
    return spoiled_bytes(rng, data) if rng.random() < 0.1 else data


def read_file(data):
    games = list(read_pdn(io.BytesIO(data)))
    try:
        for game in games[:3] + games[3:][-1:]:
            assert_usable(game)
    except ValueError as error:
        raise AssertionError("a game that was read must be of use") from error
    boards = read_openings(io.BytesIO(data), (games and games[0].rules) or "american")
    assert all(board.legal_moves() for board in boards)


def assert_usable(game):
    if game.error:
        assert game.error.startswith(f"game {game.number}, line ")
        return
    written = io.BytesIO()
    write_pdn(written, game)
    (again,) = read_pdn(io.BytesIO(written.getvalue()))
    assert (again.error, effects(again), again.result) == (None, effects(game), game.result)
    board = game.start()
    for move in game.moves:
        board.push(move)
    assert board.fen() == game.end().fen() == again.end().fen()
    try:
        hops = len(games_to_arrays(game).action) if game.moves else 0
    except ValueError as error:  # its masks would rest on a guess of the rules
        assert "pass variant" in str(error) and "GameType" not in game.tags
    else:
        assert hops == sum(len(move.path) - 1 for move in game.moves)


def test_game_files(fuzz):
    fuzz(make_file, read_file, quick=500)
