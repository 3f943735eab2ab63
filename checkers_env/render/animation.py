"""A game as a GIF, to show in a notebook or to save."""

import re
from base64 import b64encode
from html import escape
from io import BytesIO
from numbers import Real

from PIL import Image

from checkers_env.options import whole_number
from checkers_env.render.drawing import MAX_PIXELS, MIN_PIXELS, draw_scene
from checkers_env.render.image import paint_image
from checkers_env.render.picture import Picture
from checkers_env.render.scene import Scene
from checkers_env.saving import file_kind, replacing
from checkers_env.text_files import FilePath

MAX_AREA = 500_000_000  # pixels in all frames, since Pillow holds a byte for each while it writes
MIN_SECONDS, MAX_SECONDS = 0.02, 60  # browsers slow down a shorter frame

_LAST_FRAME_SECONDS = 3
_NOTEBOOK_PIXELS, _NOTEBOOK_PLIES, _NOTEBOOK_SECONDS = 384, 600, 0.7
_NUMBERED_MOVE = re.compile(r"(?<!\S)(?:\d+\.+ )?[a-j]?\d+[-x]\S+")


class Animation:
    """The result of `Board.animation`: a looping GIF with the start and a frame per move."""

    def __init__(self, scenes: list[Scene], pixels: int, flipped: bool, seconds: float) -> None:
        self._pixels = whole_number("pixels", pixels, MIN_PIXELS, MAX_PIXELS)
        if not isinstance(seconds, Real) or not MIN_SECONDS <= float(seconds) <= MAX_SECONDS:
            raise ValueError(
                f"seconds must be from {MIN_SECONDS} to {MAX_SECONDS} per move, not {seconds!r}"
            )
        most = MAX_AREA // self._pixels**2 - 1
        if len(scenes) - 1 > most:
            raise ValueError(
                f"a GIF of {self._pixels} pixels holds at most {most:,} plies, "
                f"and this game has {len(scenes) - 1:,}"
            )
        self._scenes: list[Scene] = scenes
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
        """One palette for all frames, so that nothing flickers and frames store only changes."""
        scenes, size = self._scenes, self._pixels
        samples = {_ingredients(scene): scene for scene in scenes}
        sheet = Image.new("RGB", (size, size * len(samples)))
        for index, scene in enumerate(samples.values()):
            sheet.paste(self._frame(scene), (0, index * size))
        return sheet.quantize(255)  # and one for "as before"


def record_html(scenes: list[Scene], record: str, is_error: bool) -> str:
    """A game's record, or what is wrong with it, beside the animation of its scenes."""
    if not scenes:
        return f"<pre>{escape(record)}</pre>"
    if 0 < len(scenes) - 1 <= _NOTEBOOK_PLIES:
        picture = Animation(scenes, _NOTEBOOK_PIXELS, False, _NOTEBOOK_SECONDS)._repr_html_()
    else:
        last = Picture(scenes[-1], _NOTEBOOK_PIXELS, False, {})
        picture = _image_tag("png", last.png(), scenes[-1].caption)
    style = f"flex: 1 1 20em; max-height: {_NOTEBOOK_PIXELS}px; overflow: auto; margin: 0"
    return (
        '<div style="display: flex; flex-wrap: wrap; align-items: flex-start; gap: 1em">'
        f'{picture}<pre style="{style}; white-space: pre-wrap">'
        f"{escape(record) if is_error else _flowing(record)}</pre></div>"
    )


def _flowing(record: str) -> str:
    """As HTML whose lines fit the page, and never break within a move."""
    tags, _, moves = escape(record).partition("\n\n")
    whole = r'<span style="white-space: nowrap">\g<0></span>'
    return f"{tags}\n\n{_NUMBERED_MOVE.sub(whole, ' '.join(moves.splitlines()))}"


def _ingredients(scene: Scene) -> tuple[object, ...]:
    """What decides the colours in a frame."""
    captured = scene.last_move and bool(scene.last_move.captures)
    return frozenset(piece for piece in scene.pieces.values() if piece.king), captured


def _image_tag(kind: str, contents: bytes, description: str) -> str:
    source = f"data:image/{kind};base64,{b64encode(contents).decode()}"
    return f'<img src="{source}" alt="{escape(description)}">'
