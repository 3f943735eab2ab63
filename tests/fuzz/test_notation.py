"""FENs and moves. What is accepted must be safe for the kernels."""

from checkers_env import Board, Games, IllegalMoveError
from tests.env.rules.sampling import random_position
from tests.fuzz.mutations import any_rules, spoiled

FEN_WORDS = [*':,-.KkWBwb "0123456789ahj', ":H0", ":F1", "1-50", "K1-K12", "a1-h8", ":W", ":B"]
FEN_WORDS += ["G", "P", '[FEN "', "]", "eeee"]
MOVE_WORDS = [*"-x:X 0123456789acehj", "x18", "-33", "xe5", "00"]


def make_fen(rng):
    rules = any_rules(rng)
    geometry, most = rules.geometry, rules.men_per_side
    squares = rng.sample(geometry.squares, len(geometry.squares))
    name, kings = rng.choice([geometry.name, geometry.algebraic]), rng.choice([0, 0.5, 1, 1])

    def item():
        square = squares.pop() if squares else 1
        last = min(square + rng.randint(-1, 4), len(geometry.squares))
        span = f"-{name(last)}" if rng.random() < 0.02 else ""
        return "K" * (rng.random() < kings) + name(square) + span

    counts = [rng.choice([0, 1, 2, rng.randint(1, most), most, most + 1]) for _ in "WB"]
    sides = [
        color + ",".join(item() for _ in range(count))
        for color, count in zip(rng.sample("WB", 2), counts, strict=True)
    ]
    return rules, spoiled(rng, ":".join([rng.choice("WB"), *sides]), FEN_WORDS)


def read_fen(given):
    rules, fen = given
    board = Board.from_fen(fen, rules)
    try:
        assert_safe(board)
        assert Board.from_fen(board.fen(), rules).record.tobytes() == board.record.tobytes()
    except ValueError as error:
        raise AssertionError("an accepted position must be of use") from error


def assert_safe(board):
    """What kernels take on trust, and then the kernels themselves."""
    rules, geometry = board.rules, board.rules.geometry
    own, foe, kings = (int(board.record[name][0]) % 2**64 for name in ("own", "foe", "kings"))
    squares = sum(1 << geometry.bit_index(square) for square in geometry.squares)
    assert not (own & foe or (own | foe) & ~squares or kings & ~(own | foe))
    assert max(own.bit_count(), foe.bit_count()) <= rules.men_per_side
    assert all(p.king or not rules.crowns(p.color, square) for square, p in board.pieces().items())
    moves, mask = board.legal_moves(), Games.from_boards([board]).observe()[1][0]
    assert mask.any() == (not board.outcome())
    for move in moves[:1] + moves[-1:]:
        assert board.outcome() or mask[board.actions(move)[0]]
        before = len(board.pieces())
        board.push(move)
        assert len(board.pieces()) == before - len(move.captures)
        board.pop()


def test_fens(fuzz):
    fuzz(make_fen, read_fen, quick=1500)


def make_move(rng):
    rules = any_rules(rng)
    position = random_position(rules, rng, rng.randint(1, 4), rng.randint(1, 9))
    board, geometry = Board.from_fen(position.fen(), rules), rules.geometry
    moves = board.legal_moves()
    path = list(rng.choice(moves).path) if moves else [1, 2]
    for _ in range(rng.choice([0, 1, 1, 2])):  # stop short, skip a square, go on, or turn off
        at = rng.randrange(len(path))
        ray = geometry.ray(path[at], rng.randrange(4))
        onward = [rng.choice(ray or geometry.squares)]
        path = path[: at + 1] + rng.choice([[], path[at + 2 :], onward, onward + path[at + 1 :]])
    names = map(rng.choice([geometry.name, geometry.algebraic]), path)
    return board, spoiled(rng, rng.choice(["-", "x", ":", " x ", ""]).join(names), MOVE_WORDS)


def read_move(given):
    board, text = given
    before, legal = board.fen(), board.legal_moves()
    try:
        move = board.push(text)
    except ValueError as error:
        assert isinstance(error, IllegalMoveError)
        assert (board.fen(), board.moves) == (before, ())
        raise
    assert move in legal
    assert (board.pop(), board.fen()) == (move, before)


def test_moves(fuzz):
    fuzz(make_move, read_move, quick=1500)
