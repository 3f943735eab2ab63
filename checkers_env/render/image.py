"""A board as a picture."""

from functools import lru_cache
from string import ascii_lowercase
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from checkers_env.geometry import Geometry
from checkers_env.options import whole_number
from checkers_env.pieces import Piece
from checkers_env.render import sprites
from checkers_env.render.scene import Scene
from checkers_env.rules import opposite

if TYPE_CHECKING:
    from checkers_env.board import Board

PIXELS = 512
MIN_PIXELS, MAX_PIXELS = 128, 2048

_FRAME, _LIGHT, _DARK, _LABEL = "#33291f", "#efdfc0", "#a87c55", "#d9c7a5"
_PLAIN = "#d2b083"  # in place of the dark squares, where every square is played on
_VISITED = (250, 214, 70, 120)


class _Layout(NamedTuple):
    geometry: Geometry
    pixels: int

    @property
    def cell(self) -> int:
        return self.pixels * 7 // 8 // self.geometry.size

    @property
    def margin(self) -> int:
        return (self.pixels - self.cell * self.geometry.size) // 2

    def corner(self, row: int, column: int) -> tuple[int, int]:
        return self.margin + column * self.cell, self.margin + row * self.cell

    def corner_of(self, square: int) -> tuple[int, int]:
        return self.corner(*self.geometry.cell(square))


def board_image(board: "Board", pixels: int = PIXELS) -> Image.Image:
    """A square RGB picture of the position and its last move, with Black at the top."""
    return scene_image(Scene.of_board(board), pixels)


def scene_image(scene: Scene, pixels: int = PIXELS) -> Image.Image:
    pixels = whole_number("pixels", pixels, MIN_PIXELS, MAX_PIXELS)
    layout = _Layout(scene.rules.geometry, pixels)
    image, cell = _empty_board(layout).copy(), layout.cell

    def put(sprite: Image.Image, square: int) -> None:
        image.paste(sprite, layout.corner_of(square), sprite)

    path, taken = (scene.last_move.path, scene.last_move.captures) if scene.last_move else ((), ())
    for square in set(path):
        put(Image.new("RGBA", (cell, cell), _VISITED), square)
    for square in scene.blockers:
        put(sprites.faded(sprites.piece(Piece(opposite(scene.turn)), cell)), square)
    for square in {*taken, *scene.blockers}:
        put(sprites.cross(cell), square)
    for square, piece in scene.pieces.items():
        put(sprites.piece(piece, cell), square)
    if scene.jumper:
        put(sprites.ring(cell), scene.jumper)
    # A caption too long for the frame loses its last move, which the picture shows anyway.
    draw, font = ImageDraw.Draw(image), _font(pixels // 32)
    caption = scene.caption
    if draw.textlength(caption, font) > pixels:
        caption = caption.partition(" after ")[0]
    draw.text((pixels / 2, layout.margin / 2), caption, _LABEL, font, anchor="mm")
    return image


@lru_cache(maxsize=16)
def _font(height: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(height, 1))


@lru_cache(maxsize=8)
def _empty_board(layout: _Layout) -> Image.Image:
    geometry, cell, margin = layout.geometry, layout.cell, layout.margin
    image = Image.new("RGB", (layout.pixels, layout.pixels), _FRAME)
    draw, font, size = ImageDraw.Draw(image), _font(layout.pixels // 36), geometry.size
    shades = _LIGHT, _DARK if geometry.diagonal else _PLAIN
    for row in range(size):
        for column in range(size):
            x, y = layout.corner(row, column)
            draw.rectangle((x, y, x + cell - 1, y + cell - 1), shades[(row + column) % 2])
    for line in range(size):
        middle = margin + (line + 0.5) * cell
        draw.text((margin / 2, middle), str(size - line), _LABEL, font, anchor="mm")
        draw.text((middle, layout.pixels - margin / 2), ascii_lowercase[line], _LABEL, font, "mm")
    if geometry.diagonal:
        for square in geometry.squares:
            x, y = layout.corner_of(square)
            draw.text((x + cell / 28, y + cell / 28), str(square), _FRAME, _font(cell // 5), "lt")
    return image
