"""A game as a GIF, to show in a notebook or to save."""

import re
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from io import BytesIO
from numbers import Real

from PIL import Image

from checkers_env.board import Board
from checkers_env.options import whole_number
from checkers_env.pdn import PdnGame
from checkers_env.render.drawing import MAX_PIXELS, MIN_PIXELS, draw_scene
from checkers_env.render.image import paint_image
from checkers_env.render.scene import Scene
from checkers_env.saving import file_kind, replacing
from checkers_env.text_files import FilePath

MAX_AREA = 500_000_000  # pixels in all frames, since Pillow holds a byte for each while it writes
MIN_SECONDS, MAX_SECONDS = 0.02, 60  # browsers slow down a shorter frame

_LAST_FRAME_SECONDS = 3
_NOTEBOOK_PIXELS, _NOTEBOOK_PLIES = 384, 600
_NUMBERED_MOVE = re.compile(r"(?<!\S)(?:\d+\.+ )?[a-j]?\d+[-x]\S+")


class Animation:
    """What `Board.animation` gives: the start, then a frame for each move, round and round."""

    def __init__(self, board: Board, pixels: int, flipped: bool, seconds: float) -> None:
        self._pixels = whole_number("pixels", pixels, MIN_PIXELS, MAX_PIXELS)
        if not isinstance(seconds, Real) or not MIN_SECONDS <= float(seconds) <= MAX_SECONDS:
            raise ValueError(
                f"seconds must be from {MIN_SECONDS} to {MAX_SECONDS} a move, not {seconds!r}"
            )
        most = MAX_AREA // self._pixels**2 - 1
        if len(board.moves) > most:
            raise ValueError(
                f"a GIF of {self._pixels} pixels holds at most {most:,} plies, "
                f"and this game has {len(board.moves):,}"
            )
        self._scenes: list[Scene] = list(_scenes(board))
        self._flipped: bool = flipped
        self._seconds: float = float(seconds)

    def gif(self) -> bytes:
        palette = self._palette()
        frames = (
            self._frame(scene).quantize(palette=palette, dither=Image.Dither.NONE)
            for scene in self._scenes
        )
        seconds = [self._seconds] * len(self._scenes)
        seconds[-1] = max(self._seconds, _LAST_FRAME_SECONDS)
        next(frames).save(
            contents := BytesIO(),
            "gif",
            save_all=True,
            append_images=frames,
            duration=[10 * round(100 * shown) for shown in seconds],  # a GIF counts in hundredths
            loop=0,
            optimize=True,
        )
        return contents.getvalue()

    def save(self, path: FilePath) -> None:
        file_kind(path, "gif")
        with replacing(path) as file:
            file.write(self.gif())

    def __repr__(self) -> str:
        return f"<Animation of {len(self._scenes) - 1} plies>"

    def _repr_html_(self) -> str:
        return _image_tag("gif", self.gif(), self._scenes[-1].caption)

    def _frame(self, scene: Scene) -> Image.Image:
        return paint_image(draw_scene(scene, self._pixels, self._flipped))

    def _palette(self) -> Image.Image:
        """One for all frames, so that nothing flickers and each stores only what has changed."""
        scenes, size = self._scenes, self._pixels
        samples = {_ingredients(scene): scene for scene in scenes}
        sheet = Image.new("RGB", (size, size * len(samples)))
        for index, scene in enumerate(samples.values()):
            sheet.paste(self._frame(scene), (0, index * size))
        return sheet.quantize(255)  # and one for "as before"


def game_html(game: PdnGame) -> str:
    """A record beside its animation, which goes as far as the moves replay."""
    try:
        board = game.end()
    except ValueError as error:
        return f"<pre>{escape(game.error or str(error))}</pre>"
    if 0 < len(board.moves) <= _NOTEBOOK_PLIES:
        picture = board.animation(_NOTEBOOK_PIXELS)._repr_html_()
    else:
        picture = _image_tag("png", board.picture(_NOTEBOOK_PIXELS).png(), board.fen())
    style = f"flex: 1 1 20em; max-height: {_NOTEBOOK_PIXELS}px; overflow: auto; margin: 0"
    return (
        '<div style="display: flex; flex-wrap: wrap; align-items: flex-start; gap: 1em">'
        f'{picture}<pre style="{style}; white-space: pre-wrap">'
        f"{escape(game.error) if game.error else _flowing(game.text())}</pre></div>"
    )


def _flowing(record: str) -> str:
    """As HTML whose lines fit the page, and never break within a move."""
    tags, _, moves = escape(record).partition("\n\n")
    whole = r'<span style="white-space: nowrap">\g<0></span>'
    return f"{tags}\n\n{_NUMBERED_MOVE.sub(whole, ' '.join(moves.splitlines()))}"


def _scenes(board: Board) -> Iterator[Scene]:
    replay = board.root()
    for move in board.moves:
        yield Scene.of_board(replay)
        replay.push(move)
    yield Scene.of_board(board)  # which alone knows of a resignation


def _ingredients(scene: Scene) -> tuple[object, ...]:
    """What decides the colours in a frame."""
    captured = scene.last_move and bool(scene.last_move.captures)
    return frozenset(piece for piece in scene.pieces.values() if piece.king), captured


def _image_tag(kind: str, contents: bytes, description: str) -> str:
    source = f"data:image/{kind};base64,{b64encode(contents).decode()}"
    return f'<img src="{source}" alt="{escape(description)}">'
