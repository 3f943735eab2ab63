import numpy as np
import pytest

import checkers_env
from checkers_env import VARIANTS, Board
from tests.env.envs.playing import cell_seen_by, play, started

GERMAN_TOUR = "W:WK15:B16,18,24,25,26"


def board_image(board, pixels=512):
    return board.picture(pixels).image()


def squares_of(image, rules):
    """The picture cut into its playing squares."""
    cell = 448 // rules.size
    margin = (512 - cell * rules.size) // 2
    pixels = np.asarray(image, int)[margin:, margin:]
    cells = {square: cell_seen_by(rules, "white", square) for square in rules.geometry.squares}
    return {
        square: pixels[row * cell : (row + 1) * cell, column * cell : (column + 1) * cell]
        for square, (row, column) in cells.items()
    }


def changed_squares(first, second, rules):
    before, after = squares_of(first, rules), squares_of(second, rules)
    return {square for square in before if (before[square] != after[square]).any()}


def test_a_text_board():
    board = Board.from_fen("B:WK4,16:B5,K12", "american6")
    board.push("5-8")
    assert str(board).splitlines() == [
        " 6     .     .     .    1-3",
        " 5  W     .     .       4-6",
        " 4     .     b     .    7-9",
        " 3  .     .     B      10-12",
        " 2     .     .     .   13-15",
        " 1  w     .     .      16-18",
        "    a  b  c  d  e  f",
        "White to move after 5-8",
    ]


def test_text_shows_the_jumper_and_what_blocks_it():
    env = started(GERMAN_TOUR, "german", render_mode="ansi")
    play(env, "15x22")
    lines = env.render().splitlines()
    assert lines[4:6] == [
        " 4     .     x     .     .   17-20",
        " 3  .    [W]    .     b      21-24",
    ]
    assert lines[-1] == "White jumps on from 22"


def test_a_piece_that_has_left_is_not_shown_as_blocking():
    env = started("W:Wg6:Bg7,f8", "turkish", render_mode="ansi")
    play(env, "g6xg8")
    assert env.render().splitlines()[:2] == [
        " 8  .  .  .  .  .  b [w] .",
        " 7  .  .  .  .  .  .  .  .",
    ]
    play(env, "g8xe8")
    assert env.render().splitlines()[-1] == "White wins: Black has no pieces left"


def test_human_mode_prints_each_position(capsys):
    play(started(render_mode="human"), "9-13")
    board = Board()
    start = str(board)
    board.push("9-13")
    assert capsys.readouterr().out == f"{start}\n\n{board}\n\n"


def test_rendering_without_a_mode_warns():
    with pytest.warns(UserWarning, match="render_mode"):
        assert started().render() is None


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_piece_is_drawn_on_its_square(variant):
    board = Board(variant)
    pieces = board.pieces()
    for square, pixels in squares_of(board_image(board), board.rules).items():
        brightness = pixels[len(pixels) // 2, len(pixels) // 2].mean()
        color = "black" if brightness < 70 else "white" if brightness > 235 else None
        assert color == (pieces[square].color if square in pieces else None)


def test_kings_wear_crowns():
    men, kings = (Board.from_fen(fen) for fen in ("B:W30,31:B2,3", "B:WK30,31:B2,K3"))
    assert changed_squares(board_image(men), board_image(kings), men.rules) == {3, 30}


def test_the_last_move_is_marked():
    board = Board.from_fen("B:W14,23,32:B9,12")
    board.push("9x18x27")
    unmarked = board_image(Board.from_fen(board.fen()))
    assert changed_squares(board_image(board), unmarked, board.rules) == {9, 14, 18, 23, 27}


def test_a_picture_in_mid_capture_shows_what_still_blocks():
    frames = []
    for variant in ("german", "german:captured_leave=at_once"):
        env = started(GERMAN_TOUR, variant, render_mode="rgb_array")
        play(env, "15x22 22x31")
        frames.append(env.render())
    assert changed_squares(*frames, env.rules) == {18, 26}
    red, _, blue = np.moveaxis(squares_of(frames[0], env.rules)[31], -1, 0)
    assert (blue > red + 100).any()  # the jumper's ring


def test_frames_are_the_callers_own():
    env = checkers_env.env(render_mode="rgb_array")
    env.reset()
    env.render()[:] = 0
    assert (env.render() == np.asarray(board_image(Board()))).all()


def test_sizes():
    assert board_image(Board("international"), 128).size == (128, 128)
    with pytest.raises(ValueError, match="pixels"):
        board_image(Board(), 10**6)
