"""An illegal move says why, and changes nothing."""

import pickle
import random
import re

import pytest

from checkers_env import VARIANTS, Board, IllegalMoveError
from tests.env.rules import plain
from tests.env.rules.sampling import capture_position, random_position

TWO_OR_THREE = "B:W21,31,32,33,35,38-50:B1-10,12,13,15,16,17,18,20,23"
# fmt: off
REFUSALS = [
    ("american", "B:W32:B14", "14-9", "a man cannot move backward"),
    ("american", "B:W9:B14", "14x5", "a man cannot capture backward"),
    ("russian", "W:W18:B1", "18-22", "a man cannot move backward"),
    ("american", "B:W32:B14", "c5-c4", "c4 is a light square"),
    ("american", "B:W32:B14", "14-15", "14 to 15 is not along a diagonal"),
    ("american", "B:W32:B14", "14-14", "14 to 14 is not along a diagonal"),
    ("turkish", "W:Wc3:Bh7", "c3-d4", "c3 to d4 is not along a rank or file"),
    ("american", "B:W14:B9,12", "12-16", "a capture is available, and must be played: 9x18"),
    ("american", "B:W14,23:B9", "9x18", "the jump must go on: 9x18x27"),
    ("american", "B:W14,23:B9", "9x18-22", "the jump must go on: 9x18x27"),
    ("american", "B:W6,15,24:B1", "1x19", "the jump must go on: 1x10x19x28"),
    ("american", "B:W32:B9", "9x18", "there is nothing to jump on 14"),
    ("american", "B:W32:B9,14", "9x18", "a piece cannot jump its own piece on 14"),
    ("american", "B:W14,18:B9", "9x18", "the landing square 18 is taken"),
    ("american", "B:W32:B9,14", "9-14", "the landing square 14 is taken"),
    ("american", "B:W14,18:B9", "9x23", "two pieces cannot be jumped in one leap"),
    ("russian", "W:WKa1:Bc3,d4", "a1xe5", "two pieces cannot be jumped in one leap"),
    ("american", "B:W32:B9", "9-23", "a man moves one square, or jumps an adjacent piece"),
    ("american", "B:W32:BK9", "9-23", "a king moves one square, or jumps an adjacent piece"),
    ("american", "B:W32:B9", "10-14", "there is no piece on 10"),
    ("american", "B:W32:B9", "32-27", "the piece on 32 is white, and it is Black's turn"),
    ("american", "B:W32:B9", "9-14-18", "the turn ends on 14"),
    ("american", "B:W26,27:B22", "22x31x24", "crowning on 31 ends the turn"),
    ("german", "W:WK29:B22", "29x15", "a king must land right behind the piece on 22"),
    ("german", "W:WK18:B15,22", "18x11x25", "15 has been captured, and blocks until the turn ends"),
    ("russian", "W:WKa1:Bc3,g3", "a1xd4", "the king must land where the capture goes on: 29x15x28"),
    ("brazilian", "B:W14,16,23:B9,11", "11x20", "must take the most pieces: 9x18x27"),
    ("italian", "W:W30:BK26", "30x21", "a man cannot capture the king on 26"),
    ("italian", "W:WK23:B19,K28", "23x14", "the capture must take the most kings: 23x32"),
    ("czech", "W:WKf8,a1:Bg7,b2,d4", "a1xc3xe5", "the capture must be a king's if it can"),
    ("italian", "B:W18,19,24,26,27,30:B1,4,5,8,9,12,13,15,K23", "13x31", "the king must capture: 23x14x21"),  # noqa: E501
    ("italian", "W:W29,32:B26,K18,1", "29x13", "a man cannot capture the king on 18"),
    ("international", TWO_OR_THREE, "16x36", "the capture must take the most pieces: "),
    ("international", TWO_OR_THREE, "16x36x31x21", "the capture must take the most pieces: "),
    ("american", "B:W26,27:B22", "22x24", "crowning on 31 ends the turn"),
    ("american", "B:W14,15:B9", "9x11", "a man cannot capture backward"),
    ("turkish", "W:WKd4:Bb4,f4,g6", "d4xg4xa4", "a king cannot turn straight back"),
    ("american", "B:W32:B9", "9-33", "square 33 is off the board (1-32)"),
    ("american", "B:W32:B9", "0-9", "square 0 is off the board (1-32)"),
    ("american", "B:W32:B9", "b6-i9", "square i9 is off the board"),
    ("turkish", "W:Wc3:Bh7", "43-35", "squares on this board are named like c3"),
    ("turkish", "W:Wc3:Bh7", "c03-c4", "'c03' is not a square"),
    ("american", "B:W32:B9", "9-?", "'?' is not a square"),
    ("american", "B:W32:B9", "9-\N{SUPERSCRIPT TWO}", "is not a square"),
    ("american", "B:W32:B9", "", "a move is two or more squares"),
    ("american", "B:W32:B9", "9", "a move is two or more squares"),
    ("american", "B:W32:B9", "9-", "a move is two or more squares"),
    ("american", "B:W32:B9", "9-" * 101, "a move has at most 200 characters"),
    ("american", "B:W14,15,22,23:B10", "10x26", "ambiguous: it could be 10x17x26 or 10x19x26"),
    ("american", "B:W32:B28", "28-32", "the game is over (White wins: Black has no move)"),
]
# fmt: on


@pytest.mark.parametrize(("variant", "fen", "move", "why"), REFUSALS)
def test_the_reason_is_given_and_nothing_changes(variant, fen, move, why):
    board = Board.from_fen(fen, variant)
    before = pickle.dumps(board), board.legal_moves()
    with pytest.raises(IllegalMoveError, match=re.escape(why)):
        board.push(move)
    assert (pickle.dumps(board), board.legal_moves()) == before


def test_an_illegal_move_is_a_value_error():
    with pytest.raises(ValueError, match="'9-18' is illegal"):
        Board().push("9-18")


@pytest.mark.parametrize("move", [None, 5, (9, 13), b"9-13"])
def test_a_move_must_be_text_or_a_move(move):
    with pytest.raises(TypeError, match="a Move or its text"):
        Board().push(move)


def test_a_move_of_another_position_is_refused():
    board = Board()
    move = board.push("9-13")
    with pytest.raises(IllegalMoveError, match="no piece on 9"):
        board.push(move)


def test_a_long_list_of_choices_is_cut_short():
    board = Board.from_fen("W:WK23,50:B12,19,28,29", "international:must_take_most=false")
    others = len(board.legal_moves()) - 6
    with pytest.raises(IllegalMoveError, match=f" or {others} others$"):
        board.push("50-45")


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_legal_route_with_one_square_changed_is_played_or_explained(variant):
    rules, rng = VARIANTS[variant], random.Random(variant)
    geometry, refused = rules.geometry, 0
    for _ in range(40):
        board = Board.from_fen(capture_position(rules, rng).fen(), rules)
        route = rng.choice(board.legal_moves()).path
        kept = route[: rng.randint(1, len(route))]
        for square in geometry.squares:
            try:
                move = board.parse_move("x".join(map(geometry.name, (*kept, square))))
            except IllegalMoveError as error:
                refused += 1
                assert rules.kings == "fly" or "land where" not in str(error), board
            else:
                origin, *others = *kept, square
                by_route = move.path[-1] == square and set(kept) <= set(move.path)
                as_hub = (others[0], set(others[1:])) == (move.path[-1], set(move.captures))
                as_turkish = variant == "turkish" and tuple(others) == move.captures
                assert move.path[0] == origin and (by_route or as_hub or as_turkish)
    assert refused > 30 * len(geometry.squares)


PRIORITIES = {
    "must_take_most": "must take the most pieces",
    "must_take_with_king": "the king must capture",
    "must_take_most_kings": "must take the most kings",
    "must_take_kings_early": "must take a king earliest",
}
BANS = [
    ("men_capture_kings", True, "a man cannot capture the king"),
    ("men_capture_backward", True, "a man cannot capture backward"),
    ("crowning", "continues_as_king", "ends the turn|a man moves one square"),
    ("captured_leave", "at_once", "blocks until the turn ends"),
    ("kings_turn_back", True, "cannot turn straight back"),
    ("kings", "fly", "must land right behind"),
]


def forbidden_captures(rules, game):
    """The words of the one rule that forbids each capture, found by lifting rules in turn."""

    def routes(**switches):
        return plain.legal_routes(rules.replace(**switches), game.side, game.pieces)

    found, lifted = dict.fromkeys(game.routes), {}
    for switch, words in reversed(PRIORITIES.items()):
        lifted[switch] = False
        found = dict.fromkeys(routes(**lifted), words) | found
    for switch, value, words in BANS:
        if switch != "kings" or rules.kings != "step":
            found = dict.fromkeys(routes(**lifted, **{switch: value}), words) | found
    return found


def could_stop_on(rules, route, cell):
    """Whether the cell lies beyond one of the route's victims."""
    ways = (
        (victim, tuple((to > at) - (to < at) for at, to in zip(start, victim, strict=True)))
        for start, victim in zip(route.path, route.taken, strict=False)
    )
    reach = 1 if rules.kings == "step" else None
    return any(cell in list(plain.line(rules, *way))[:reach] for way in ways)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_forbidden_multi_jump_given_by_its_ends_is_refused_by_the_rule_that_it_breaks(variant):
    rules, rng, checked = VARIANTS[variant], random.Random(variant), 0
    while checked < 15:
        game = random_position(rules, rng, 4, rules.size + 2, kings=0.35)
        found = forbidden_captures(rules, game) if game.routes else {}
        for route, words in found.items():
            origin, landing = route.path[0], route.path[-1]
            others = [r for r in found if r.path[0] == origin and found[r] != words]
            if (
                not words
                or len(route.taken) < 2
                or any(could_stop_on(rules, r, landing) for r in others)
            ):
                continue
            text = f"{plain.name(rules, origin)}x{plain.name(rules, landing)}"
            with pytest.raises(IllegalMoveError, match=words) as refusal:
                Board.from_fen(game.fen(), rules).parse_move(text)
            assert ", then " not in str(refusal.value)
            checked += 1
