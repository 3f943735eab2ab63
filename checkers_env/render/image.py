"""A drawing as pixels."""

from collections.abc import Iterable
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from checkers_env.render.drawing import draw_scene
from checkers_env.render.scene import Scene
from checkers_env.render.shapes import (
    Disc,
    Drawing,
    Label,
    Line,
    Mark,
    Point,
    Polygon,
    Shape,
    Sprite,
    Tile,
)

_SUPERSAMPLING = 4  # sprites are drawn large and reduced, for smooth edges
_LARGEST_KEPT = 512  # pixels; a larger sprite is a long arrow, which is seldom drawn twice


def scene_image(scene: Scene) -> Image.Image:
    return paint_image(draw_scene(scene))


def paint_image(drawing: Drawing) -> Image.Image:
    return _painted(_empty_board(drawing.pixels, drawing.board).copy(), drawing.position)


@lru_cache(maxsize=8)
def _empty_board(pixels: int, marks: tuple[Mark, ...]) -> Image.Image:
    return _painted(Image.new("RGB", (pixels, pixels)), marks)


def _painted(image: Image.Image, marks: Iterable[Mark]) -> Image.Image:
    draw = ImageDraw.Draw(image, "RGBA")
    for mark in marks:
        match mark:
            case Tile((x, y), size, color):
                draw.rectangle((x, y, x + size - 1, y + size - 1), color)
            case Label(text, foot, height, color, centred):
                draw.text(foot, text, color, _font(height), "ms" if centred else "ls")
            case Sprite(shapes, corner, size, opacity):
                paint = _kept_sprite if size <= _LARGEST_KEPT else _sprite
                sprite = paint(shapes, size, opacity)
                image.paste(sprite, corner, sprite)
    return image


def _sprite(shapes: tuple[Shape, ...], size: int, opacity: float) -> Image.Image:
    factor = _SUPERSAMPLING if size <= _LARGEST_KEPT else _SUPERSAMPLING // 2
    scale = size * factor
    large = Image.new("RGBA", (scale, scale))
    draw = ImageDraw.Draw(large)

    def scaled(*points: Point) -> list[Point]:
        return [(x * scale, y * scale) for x, y in points]

    for shape in shapes:
        match shape:
            case Disc((x, y), radius, color, band):
                box = scaled((x - radius, y - radius), (x + radius, y + radius))
                width = max(1, round((band or 0) * scale))
                draw.ellipse(box, None if band else color, color, width)
            case Polygon(corners, color):
                draw.polygon(scaled(*corners), color)
            case Line(points, color, thickness):
                draw.line(scaled(*points), color, max(1, round(thickness * scale)), "curve")
    sprite = large.reduce(factor)
    sprite.putalpha(sprite.getchannel("A").point(lambda alpha: round(alpha * opacity)))
    return sprite


_kept_sprite = lru_cache(maxsize=48)(_sprite)


@lru_cache(maxsize=16)
def _font(height: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(height, 1))
