"""Large and hostile input."""

import io
import tracemalloc

import pytest

from checkers_env import read_pdn
from checkers_env.pdn.scanning import MAX_GAME_LENGTH, MAX_NESTING, MAX_PLIES, MAX_TOKENS
from tests.env.pdn.support import GOOD_GAME, GOOD_MOVES, move_texts, read_all, read_one

SHUFFLE = '[FEN "B:WK32:BK1"]\n' + "1-5 32-28 5-1 28-32 " * (MAX_PLIES // 4)
ANNOTATED = (
    '[Event "Сергей"]\n[GameType "21"]\n\n{A\n[Tag "in a comment"]\n} 1. 11-15!? (1. 9-13 {x {y} z}'
    " (1. 12-16 $2)) 22-18 2. 15x22 25x18 1/2-1/2 {agreed}\n\n"
)


class Dribble(io.RawIOBase):
    """A pipe that gives a few bytes at a time, and counts them."""

    def __init__(self, data, size):
        self.data, self.size = io.BytesIO(data), size

    def read(self, _size):
        return self.data.read(self.size)


def test_games_at_the_limits_are_read():
    assert len(read_one(SHUFFLE).moves) == MAX_PLIES
    assert read_one("11-15 " + "$1" * (MAX_TOKENS - 1)).error is None
    assert read_one("11-15 " + "( 9-13 " * MAX_NESTING + ")" * MAX_NESTING).error is None
    assert read_one("11-15 {" + "a" * (MAX_GAME_LENGTH - 8) + "}").error is None


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: SHUFFLE + "1-5", "more than 20,000 plies"),
        (lambda: "11-15 " + "( 9-13 " * (MAX_NESTING + 1), "nested more than 64 deep"),
        (lambda: "11-15 " + "$1" * MAX_TOKENS, "more than 100,000 tokens"),
        (lambda: "(" * 3_000_000, "nested more than 64 deep"),
        (lambda: "{" * 3_000_000, "nested more than 64 deep"),
        (lambda: "{ { } " * 500_000, "nested more than 64 deep"),
        (lambda: "11-15 {" + "a" * MAX_GAME_LENGTH + "}", "longer than 1,000,000"),
        (lambda: "11-15 {" + "a\n" * 3_000_000 + "}", "longer than 1,000,000"),
        (lambda: '[Site "' + "a" * 3_000_000 + '"]\n[Round "1"]\n11-15', "longer than 1,000,000"),
        (lambda: "1" * 3_000_000, "longer than 1,000,000"),
        (lambda: "11-15" + " " * 3_000_000 + "22-18", "longer than 1,000,000"),
    ],
)
def test_a_game_past_a_limit_is_refused_alone(make, cause):
    text = f'{GOOD_GAME}[Event "Big"]\n{make()} *\n\n{GOOD_GAME}'
    _, game, after = read_all(text)
    assert game.error.startswith("game 2, line 6: ")
    assert cause in game.error
    assert (move_texts(after), after.line) == (GOOD_MOVES, text.count("\n") - 4)
    with pytest.raises(ValueError, match="cannot write"):
        str(game)


def test_games_without_tags_go_on_after_a_refusal():
    games = read_all("1. 11-15 " + "(" * 100 + " *\n1. 9-13 *\n")
    assert [(move_texts(game), bool(game.error)) for game in games] == [
        ([], True),
        (["9-13"], False),
    ]


def test_space_between_games_belongs_to_neither():
    assert [game.error for game in read_all(GOOD_GAME + "\n" * 3_000_000 + GOOD_GAME)] == [None] * 2


@pytest.mark.parametrize("size", [7, 1000, 4099])
def test_games_do_not_depend_on_how_the_bytes_arrive(size):
    games = list(read_pdn(Dribble((ANNOTATED * 150).replace("\n", "\r\n").encode(), size)))
    assert games == [read_one(ANNOTATED)] * 150
    assert games[0].error is None
    assert [game.line for game in games] == list(range(1, 150 * 7, 7))


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file():
    def peak(count):
        file = io.BytesIO((f'[Site "{"a" * 4000}"]\n{GOOD_GAME}' * count).encode())
        tracemalloc.start()
        try:
            assert sum(game.error is None for game in read_pdn(file)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    read_one(GOOD_GAME)
    assert peak(2500) < 1.2 * peak(500)
