"""The reader, on replies of the kinds that chat and reasoning models write."""

import random

import pytest

from checkers_env import VARIANTS, Board, IllegalMoveError, move_prompt, read_move

LEGAL = "9-13, 9-14, 10-14, 10-15, 11-15, 11-16, 12-16"
BULLETS = "".join(f"- {move}\n" for move in LEGAL.split(", "))
NUMBERED = "".join(f"{n}. **{move}**\n" for n, move in enumerate(LEGAL.split(", "), 1))

# Each of these plays 11-15 from American's start.
PLAYS = [
    # Spellings
    "11-15",
    "  11-15.\n",
    "11 - 15",
    "11\N{EN DASH}15",
    "11 \N{EM DASH} 15",
    "11\N{NON-BREAKING HYPHEN}15",
    "11\N{NARROW NO-BREAK SPACE}\N{RIGHTWARDS ARROW}\N{NARROW NO-BREAK SPACE}15",
    "11->15",
    "11--15",
    "\uff11\uff11\uff0d\uff11\uff15",
    "11 to 15",
    "f6-e5",
    "F6E5",
    "11-15!",
    "(11-15)",
    "[11-15]",
    "'11-15'",
    "\N{LEFT DOUBLE QUOTATION MARK}11-15\N{RIGHT DOUBLE QUOTATION MARK}",
    "1. 11-15",
    "1.11-15",
    "1... 11-15",
    "Move 1: 11-15",
    "Move 1 - 11-15",
    "I move my piece from square 11 to square 15.",
    "Move the man on **11** to **15**.",
    "The man on 11 moves diagonally to 15, towards the centre.",
    "11(b)-15",
    # Markup
    "I play **11-15**.",
    "__11-15__",
    "`11-15`",
    "```\n11-15\n```",
    "### My move\n\n> *11-15*",
    r"$\boxed{11-15}$",
    r"\[ \boxed{\text{11-15}} \]",
    r"\boxed{11\text{-}15}",
    r"\boxed{11 \to 15}",
    r"Both 9-13 and 10-14 are playable, but the answer is \(\boxed{\textbf{11--15}}\).",
    "<answer>11-15</answer>",
    "9-13 is passive.\n<move>\n11-15\n</move>",
    '{"reasoning": "9-13 goes to the edge", "move": "11-15"}',
    '```json\n{"best_move": "11-15", "alternatives": ["9-14", "10-15"]}\n```',
    '{"from": 11, "to": 15}',
    "11-15<|im_end|>",
    # Thoughts
    "<think>9-13? Or 10-14. Final answer: 9-14. Hmm.</think>\n11-15",
    "I play 9-13, I think.\n</think>\n\nThe classic opening is 11-15.",
    "<reasoning>I choose 9-13</reasoning><answer>11-15</answer>",
    "[THINK]I play 9-13.[/THINK]11-15",
    "analysisI play 9-14.assistantfinal11-15",
    "<|channel|>analysis<|message|>I play 9-14<|end|><|channel|>final<|message|>11-15",
    # Declared answers
    "Final answer: 11-15",
    "9-13 and 10-14 are fine too.\n\n**Final Answer:** 11-15",
    "I play 9-13 in most games.\n\n**Final answer**:\n\n11-15",
    "## Final Answer\n11-15",
    "FINAL ANSWER: 11-15. I considered 9-13 and 10-14 as well.",
    "Final answer: 11-15\n\nThe best move for White is then 23-19.",
    "Final answer: 11-15 (f6-e5)",
    "Final answer: 9-13\n\nLet me check that again.\n\nFinal answer: 11-15",
    "I play 11-15. That is my final answer.",
    "Move: 11-15\nReason: 9-13 and 12-16 go to the edge.",
    "9-14 is solid and 10-15 is sharp. I'll go with 11-15.",
    "9-14 is solid. However, the best move here is 11-15, since it takes the centre.",
    "9-14 is solid, 12-16 goes to the edge, and 11-15 is the strongest.",
    "9-14 is solid. Still, 11-15 it is.",
    "I can't capture anything, so I play 11-15.",
    "There is no capture, so I\N{RIGHT SINGLE QUOTATION MARK}ll play 11-15.",
    "If I want the centre, I should play 11-15.",
    "I play 11-15, but it is a close call.",
    "11-15 is not bad.",
    "9-14 is solid, and 10-15 is sharp.\n\n11-15",
    "11-15\n\nThis takes the centre, while 9-13 goes to the edge.",
    "9-14 is solid, yet the centre calls for **11-15**.",
    "Final Answer: The final answer is $\\boxed{11-15}$. I hope it is correct.",
    "Final answer: Black moves 11-15. 9-13 was close.",
    "I will make the following move: 11-15.",
    "9-13 is possible. Black should play 11-15.",
    "Why not 11-15?",
    "I play 11-15. Another good move: 9-14.",
    "Best move: 11-15\nSecond best move: 9-14",
    "The best move is 11-15. The worst move: 9-13.",
    "Move: 11-15. I would play 9-14 against a beginner.",
    "Final answer: 11-15\nAlternatively, 9-14 is fine.",
    # Moves that are considered and rejected
    "I considered 9-13, but it goes to the edge. 11-15 takes the centre.",
    "I play 11-15, not 9-13.",
    "Not 9-13. 11-15.",
    "11-15 is better than 9-13.",
    "I prefer 11-15 over 9-13.",
    "Instead of 9-13, I play 11-15.",
    "Instead of 9-13, 11-15 looks good.",
    "I won't play 9-13 or 12-16. 11-15 keeps the centre.",
    "I play 11-15 because 9-13 is weak.",
    "9-13 loses a piece. 11-15 does not lose one.",
    "Should I play 9-13? No. 11-15 is safer.",
    "If I play 9-13, White takes the centre. So 11-15.",
    "I play 9-13. Wait, no: 11-15.",
    "Final answer: 9-13. Actually, I'll play 11-15.",
    "My first thought was to play 9-13. On second thought, I choose 11-15.",
    "Sorry, my previous move 11-18 was illegal. Here is another: 11-15",
    "I play 11-15. Wait, is 11-15 safe? Yes.",
    "9-13 looks tempting, but 11-15 is better.",
    "I first thought of 9-13 but decided on 11-15.",
    "I was going to play 9-13, but I'll go with 11-15",
    "Hmm, 9-13 or 10-14? Neither. I'll take 11-15.",
    "I can go left with 9-13 or take the centre, so I play 11-15",
    "I play 9-13? That drops a man. Better is 11-15.",
    "I apologize. 11-18 is not legal. Let me play 11-15.",
    # Lines of play
    "I play 11-15. If White replies 22-18, I will play 15x22.",
    "11-15, expecting 23-19.",
    "I play 11-15, and next turn I will play 8-11.",
    "11-15, followed by 8-11.",
    "I play **11-15**. White may answer with **22-18**.",
    "After White's 22-18, I play 11-15.",
    "I play 11-15. Then I play 8-11.",
    "I play 11-15. My next move will be 8-11.",
    "I play 11-15. After 22-18, I play 15x22.",
    "I play 11-15. White plays 22-18.",
    "I play 11-15. White's best move is 23-19.",
    # The legal moves, echoed back
    f"Legal moves: {LEGAL}\n11-15",
    f"The legal moves are {LEGAL}. Of these, 11-15 takes the centre.",
    f"My options:\n{BULLETS}\n11-15",
    f"{NUMBERED}\nI pick **11-15**.",
    "1. **9-13**: the edge.\n2. **11-15**: the centre.\n3. **12-16**: the edge.\n\nMove: **11-15**",
    "| Move | Idea |\n|---|---|\n| 9-13 | edge |\n| 11-15 | centre |\n\nI recommend 11-15.",
    # Numbers that are no moves
    "On an 8x8 board my men stand on squares 1-12, and 11-15 opens the game.",
    "Black occupies 1-12 and White 21-32. The move 11-15 is good.",
    "11-15 may give a 2-1 trade in 3-4 moves, and then 1-0.",
]

NO_MOVE, SEVERAL = "chooses no move", "does not choose between"
REFUSED = [
    ("", NO_MOVE),
    ("Good luck!", NO_MOVE),
    ("15", NO_MOVE),
    ("2011-15", NO_MOVE),
    ("11-150", NO_MOVE),
    ("I resign.", NO_MOVE),
    ("I will not play 11-15.", NO_MOVE),
    ("11-15 is a blunder.", NO_MOVE),
    ("<think>The best move is 11-15, because", NO_MOVE),
    ("<think>I play 11-15.</think>", NO_MOVE),
    ("11-15 looks natural.\nFinal answer:", NO_MOVE),
    (r"11-15 looks natural. \boxed{pass}", NO_MOVE),
    (f"Legal moves: {LEGAL}", NO_MOVE),
    (BULLETS, NO_MOVE),
    ("11-15 or 9-13", SEVERAL),
    ("11-15 9-13", SEVERAL),
    ("11-15\n9-13", SEVERAL),
    ("11-15\n\n9-13", SEVERAL),
    ("11-15/9-13", SEVERAL),
    ("I play 11-15 or 9-13.", SEVERAL),
    ("I play **11-15** or maybe **9-13**.", SEVERAL),
    ("I play 11-15, or I play 9-13.", SEVERAL),
    ("I play 11-15 (the centre) or 9-13 (the edge).", SEVERAL),
    ("Either 9-13 or 11-15 is best.", SEVERAL),
    ("The best moves are 11-15 and 9-14.", SEVERAL),
    ("Final answer: 11-15, 9-13", SEVERAL),
    ("Final answer: 11-15 or 11-18", SEVERAL),
    ("Final answer:\n- 11-15\n- 9-13", SEVERAL),
    (f"Final answer: {LEGAL}", SEVERAL),
    (r"\boxed{11-15} or \boxed{9-13}", SEVERAL),
    (r"\boxed{11-15} \boxed{9-13}", SEVERAL),
    ("<answer>11-15</answer><answer>9-13</answer>", SEVERAL),
    ("11-15 takes the centre. 9-14 is solid.", SEVERAL),
    ("**11-15** takes the centre. **9-14** is solid.", SEVERAL),
    ("**11-15** takes the centre, while 9-14 is solid.", SEVERAL),
    ("1. 11-15: the centre\n2. 9-14: solid", SEVERAL),
    ("1. 11-15 23-19 2. 8-11", SEVERAL),
    ("I play 11-15. Wait, 9-14 may be safer.", SEVERAL),
    ("11-15 is best. 9-14 is best too.", SEVERAL),
    ("Candidate move: 9-13. Candidate move: 11-15.", SEVERAL),
    ("I play 11-15, although 9-14 is safer.", SEVERAL),
    ("Let's play 9-13 and see. That is bad. 11-15 is better.", SEVERAL),
    ("11-18", "'11-18' is illegal: "),
    ("22-18", "the piece on 22 is white, and it is Black's turn"),
    ("11-15 is legal, but I play 13-17.", "there is no piece on 13"),
    ("I like 11-15.\nFinal answer: 33-37", "square 33 is off the board"),
]

JUMPS, FORKS = "B:W14,16,23:B9,11", "B:W6,7,14,15:BK2"
ELSEWHERE = [
    *[
        ("american", JUMPS, reply, "9x18x27")
        for reply in (
            "9x18x27",
            "9x27",
            "9-18-27",
            "9-27",
            "9X18X27",
            "9 x 18 x 27",
            "9\N{MULTIPLICATION SIGN}18\N{MULTIPLICATION SIGN}27",
            "9:18:27",
            r"$\boxed{9 \times 18 \times 27}$",
            "I jump from 9 to 18, and then to 27.",
            "9 jumps over 14 to 18, then over 23 to 27",
            "9x18, then 18x27",
            "The double jump 9x18x27 (9x27 for short) wins two men.",
            "11x20 takes one piece and 9x18x27 takes two, so I play 9x27.",
        )
    ],
    ("american", "B:W14:B9,11", "The only legal move is 9x18.", "9x18"),
    ("american", FORKS, "I play 2x11x18x9x2", "2x11x18x9x2"),
    ("international", None, "On the 10x10 board, I play 32-28.", "32-28"),
    ("international", "W:WK46:B28,1", "Final answer: 46x5", "46x5"),
    ("international", "W:WK46:B1", "a1-j10", "46-5"),
    ("russian", None, "1. c3-d4", "22-18"),
    ("russian", None, "I move from C3 to D4.", "22-18"),
    ("russian", "W:Wc3:Bd4,h8", "Forced: c3:e5.", "22x15"),
    ("turkish", None, "a3-a4 is slow. I play **e3\N{EN DASH}e4**.", "e3-e4"),
    ("turkish", "W:Wd4:Bd5,e6,a7", "My move: d4xf6", "d4xd6xf6"),
    ("turkish", "W:Wd4:Bd5,e6,a7", "d4xd5xe6", "d4xd6xf6"),
]


@pytest.mark.parametrize("reply", PLAYS)
def test_it_finds_the_move(reply):
    assert str(read_move(Board(), reply)) == "11-15"


@pytest.mark.parametrize(("reply", "reason"), REFUSED)
def test_it_never_guesses(reply, reason):
    with pytest.raises(IllegalMoveError, match=reason):
        read_move(Board(), reply)


@pytest.mark.parametrize(("variant", "fen", "reply", "move"), ELSEWHERE)
def test_it_reads_captures_and_other_notations(variant, fen, reply, move):
    board = Board.from_fen(fen, variant) if fen else Board(variant)
    assert str(read_move(board, reply)) == move


@pytest.mark.parametrize(
    ("fen", "reply", "reason"),
    [
        (JUMPS, "I play 9x18.", "the jump must go on: 9x18x27"),
        (JUMPS, "Final answer: 11-15", "a capture is available"),
        ("B:W6,7,14,15:B2", "2x18", "ambiguous: it could be 2x9x18 or 2x11x18"),
    ],
)
def test_it_gives_the_engines_reason(fen, reply, reason):
    with pytest.raises(IllegalMoveError, match=reason):
        read_move(Board.from_fen(fen), reply)


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_reads_every_move_of_a_game_even_after_the_echoed_prompt(variant):
    board, rng = Board(variant), random.Random(0)
    while not board.outcome():
        move = rng.choice(board.legal_moves())
        replies = [f"I play {move}.", f"**{move.algebraic()}**", f"{move_prompt(board)}\n{move}"]
        assert read_move(board, replies[len(board.moves) % 3]) == move
        board.push(move)


def test_any_text_gives_a_legal_move_or_a_reason():
    board, rng = Board(), random.Random(0)
    words = " ".join(PLAYS).split(" ")
    for _ in range(300):
        try:
            assert read_move(board, " ".join(rng.sample(words, 9))) in board.legal_moves()
        except IllegalMoveError as error:
            assert 0 < len(str(error)) < 300


def test_it_refuses_other_types():
    with pytest.raises(TypeError, match="a reply is text"):
        read_move(Board(), [{"role": "assistant", "content": "11-15"}])
    with pytest.raises(TypeError, match="expected a Board"):
        read_move(Board().fen(), "11-15")
