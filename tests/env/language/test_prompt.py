"""The prompt tells the truth about the rules and the position."""

import re
from dataclasses import fields

import pytest

from checkers_env import VARIANTS, Board, Rules, get_rules, move_prompt

CHANGES = {
    "size": (10, "10 rows"),
    "rows": (1, "B:W29,30,31,32:B1,2,3,4\n"),
    "lines": ("orthogonal", "straight forward or sideways"),
    "mirrored": (True, "\n1(b)"),
    "numbered_from": ("white", "32(b)"),
    "first": ("white", "as White"),
    "men_capture_backward": (True, "It may capture backward"),
    "men_capture_kings": (False, "may not capture a king"),
    "kings": ("fly_land_behind", "lands directly behind"),
    "kings_turn_back": (True, "may turn straight back"),
    "must_take_most": (True, "must take the most pieces"),
    "must_take_with_king": (True, "must be a king's"),
    "must_take_most_kings": (True, "must take the most kings"),
    "must_take_kings_early": (True, "must take a king earliest"),
    "captured_leave": ("after_turn", "block until the turn ends"),
    "crowning": ("continues_as_king", "goes on capturing as a king"),
    "giveaway": (True, "no legal move wins"),
    "ply_limit": (17, "17 turns"),
    "progress": ("crowning", "a capture or a crowning"),
    "repetition_limit": (5, "occurs 5 times"),
    "endings": ("pool", "13 moves against three kings"),
}


@pytest.mark.parametrize("switch", [switch.name for switch in fields(Rules) if switch.compare])
def test_every_switch_shows(switch):
    value, words = CHANGES[switch]
    rules = get_rules("american:kings=fly,rows=2")
    assert words not in move_prompt(Board(rules))
    assert words in move_prompt(Board(rules.replace(**{switch: value})))


def test_rules_with_no_draws_mention_none():
    board = Board.from_fen("B:WK32:BK1", "american:ply_limit=none,repetition_limit=none")
    board.push("1-6")
    assert not re.search("draw|progress", move_prompt(board))


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_only_moves_in_it_are_the_legal_ones(variant):
    """A small model would copy an example."""
    board, move = Board(variant), re.compile(r"\w?\d+(?:[-x]\w?\d+)+")
    board.push(board.legal_moves()[0])
    assert move.findall(move_prompt(board)) == list(map(str, board.legal_moves()))
    assert move.findall(move_prompt(board, legal_moves=False)) == []


def test_it_shows_the_position():
    board = Board.from_fen("B:WK17,14:B3,K8", "american6")
    board.push("8-5")
    prompt = move_prompt(board)
    assert [line.split() for line in prompt.split("\n\n")[3].splitlines()] == [
        ["1", "2", "3(b)"],
        ["4", "5(B)", "6"],
        ["7", "8", "9"],
        ["10", "11", "12"],
        ["13", "14(w)", "15"],
        ["16", "17(W)", "18"],
    ]
    assert board.fen() in prompt and "Black's last move started on 8 and ended on 5" in prompt
    assert "Turns without progress so far: 1." in prompt
