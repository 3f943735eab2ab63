import base64
import io
import random
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageSequence

from checkers_env import Board, Comment, IllegalMoveError, PdnGame, read_pdn
from tests.env.render.test_render import changed_squares, squares_of

SVG = "{http://www.w3.org/2000/svg}"
BOARDS = ["american", "international", "turkish"]


def played(variant, plies):
    board, chance = Board(variant), random.Random(0)
    for _ in range(plies):
        board.push(chance.choice(board.legal_moves()))
    return board


def pieces_in_svg(text, board):
    """Each square's piece, going by where the groups of circles stand and what they hold."""
    size, found = board.rules.size, {}
    cell = 448 // size
    margin = (512 - cell * size) // 2
    for group in ElementTree.fromstring(text).iter(f"{SVG}g"):
        if circles := group.findall(f"{SVG}circle"):
            x, y, _ = map(int, re.findall(r"\d+", group.get("transform")))
            square = board.rules.geometry.square_at((y - margin) // cell, (x - margin) // cell)
            light = int(circles[3].get("fill")[1:3], 16) > 128
            found[square] = "white" if light else "black", group.find(f"{SVG}polygon") is not None
    return found


@pytest.mark.parametrize(
    ("variant", "fen"),
    [
        ("american", "B:W14,K23:B9,K11"),
        ("international", "W:WK46,30:B8,K28"),
        ("turkish", "W:WKa1,h2:Ba4,Kh8"),
    ],
)
def test_an_svg_has_each_piece_on_its_square(variant, fen):
    board = Board.from_fen(fen, variant)
    assert pieces_in_svg(board.picture().svg(), board) == board.pieces()
    turned = {board.rules.geometry.turned(square): p for square, p in board.pieces().items()}
    assert pieces_in_svg(board.picture(flipped=True).svg(), board) == turned


def test_a_flipped_board_turns_its_labels_too():
    def place(text, flipped):
        root = ElementTree.fromstring(Board().picture(flipped=flipped).svg())
        (label,) = [label for label in root.iter(f"{SVG}text") if label.text == text]
        return float(label.get("x")), float(label.get("y"))

    assert place("a", False)[0] == place("h", True)[0] < place("h", False)[0]
    assert place("29", False) > (0, 400) and place("29", False)[0] < 64
    assert place("29", True)[0] > 400 and place("29", True)[1] < 64


@pytest.mark.parametrize("variant", BOARDS)
def test_the_squares_of_svg_and_png_agree(variant):
    picture = Board(variant).picture(300)
    image = picture.image()
    _, *tiles = ElementTree.fromstring(picture.svg()).iter(f"{SVG}rect")
    assert len(tiles) == Board(variant).rules.size ** 2
    for tile in tiles:
        x, y, size = (int(tile.get(name)) for name in ("x", "y", "width"))
        assert "#" + bytes(image.getpixel((x + size - 1, y + size - 1))).hex() == tile.get("fill")


def test_an_arrow_follows_the_whole_route():
    board = Board.from_fen("W:Wa2:Ba3,b4,h7", "turkish")
    marked = board.picture(arrows="a2xa4xc4").image()
    changed = changed_squares(marked, board.picture().image(), board.rules)
    assert {board.rules.geometry.name(s) for s in changed} == {"a2", "a3", "a4", "b4", "c4"}


def test_a_heavier_arrow_is_bolder():
    board = Board("turkish")
    picture = board.picture(arrows={"a3-a4": 1, "c3-c4": np.float32(0.1)}).image()
    before, after = (squares_of(p, board.rules) for p in (board.picture().image(), picture))
    heavy, light = (np.abs(after[s] - before[s]).sum() for s in (33, 35))
    assert heavy > 2 * light > 0


@pytest.mark.parametrize("weight", [-0.1, 2, float("nan"), None])
def test_bad_arrows_are_refused(weight):
    with pytest.raises(ValueError, match="weight"):
        Board().picture(arrows={"11-15": weight})
    with pytest.raises(IllegalMoveError):
        Board().picture(arrows=["22-18"])


def test_pictures_are_saved_by_their_endings(tmp_path):
    board = Board()
    picture = board.picture(200)
    board.push("11-15")
    picture.save(tmp_path / "a.SVG")
    picture.save(str(tmp_path / "a.png"))
    assert (tmp_path / "a.SVG").read_text() == Board().picture(200).svg()
    with Image.open(tmp_path / "a.png") as saved:
        assert saved.tobytes() == Board().picture(200).image().tobytes()
    with pytest.raises(ValueError, match=r"must end in \.svg or \.png"):
        picture.save(tmp_path / "a.gif")
    with pytest.raises(ValueError, match=r"must end in \.gif"):
        board.animation().save(tmp_path / "a.png")
    with pytest.raises(FileNotFoundError, match=r"a\.png"):
        picture.save(tmp_path / "missing" / "a.png")
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("variant", BOARDS)
def test_a_gif_shows_each_position_in_turn(variant, tmp_path):
    board = played(variant, 12)
    board.resign()
    board.animation(256, flipped=True, seconds=0.25).save(tmp_path / "game.gif")
    replay, wanted = board.root(), []
    for move in board.moves:
        wanted.append(replay.picture(256, flipped=True).image())
        replay.push(move)
    wanted.append(board.picture(256, flipped=True).image())
    with Image.open(tmp_path / "game.gif") as gif:
        frames = [(f.convert("RGB"), f.info["duration"]) for f in ImageSequence.Iterator(gif)]
    assert [duration for _, duration in frames] == [250] * 12 + [3000]
    for (frame, _), picture in zip(frames, wanted, strict=True):
        assert np.abs(np.asarray(frame, int) - np.asarray(picture, int)).max() < 64


def test_a_gif_has_limits():
    board = Board.from_fen("B:WK32:BK1")
    for move in ["1-5", "32-28", "5-1", "28-32"] * 30:
        board.push(move)
    with pytest.raises(ValueError, match="at most 118 plies"):
        board.animation(2048)
    with pytest.raises(ValueError, match="seconds"):
        board.animation(seconds=0)


def frames_in(html):
    contents = base64.b64decode(re.search(r'base64,([^"]*)"', html)[1])
    return Image.open(io.BytesIO(contents)).n_frames


def test_a_notebook_shows_boards_and_games():
    from IPython.core.formatters import DisplayFormatter

    show, board = DisplayFormatter().format, played("american", 3)
    for thing in (board, board.picture()):
        assert show(thing)[0].keys() == {"text/plain", "image/svg+xml", "image/png"}
    assert frames_in(show(board.animation())[0]["text/html"]) == 4
    game = PdnGame.from_board(board, {"Event": "<script>alert(1)</script>"})
    game.notes[1] = [Comment("</pre><b>")]
    html = show(game)[0]["text/html"]
    assert frames_in(html) == 4
    assert "&lt;script&gt;" in html and "<script" not in html and "<b>" not in html


def test_a_bad_game_shows_its_error_and_what_replays():
    text = '[GameType "21"] 1. 11-15 22-18 2. 8-11 *\n[GameType "<b>"] 1. 21-17 *'
    partly, unknown = (game._repr_html_() for game in read_pdn(io.StringIO(text)))
    assert frames_in(partly) == 3 and "a capture is available" in partly
    assert "&lt;b&gt;" in unknown and "<img" not in unknown


def test_importing_the_package_does_not_load_pillow():
    code = "import sys, checkers_env; sys.exit('PIL.Image' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
