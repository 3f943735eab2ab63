"""The pictures that stand on one square. They are drawn large and reduced, for smooth edges."""

from functools import lru_cache

from PIL import Image, ImageDraw

from checkers_env.pieces import Piece

_SUPERSAMPLING = 4
_DISCS = {  # edge, face, groove, crown
    "black": ("#0e0e10", "#2f3035", "#54565e", "#f2c14e"),
    "white": ("#9c9181", "#fbf7ee", "#d3cab8", "#b9820f"),
}
_SHADOW, _CROSS, _RING = (0, 0, 0, 60), "#c62f25", "#19a7e0"
_CROWN = (  # in fractions of a square, from the centre of the face
    *((-0.15, 0.07), (-0.19, -0.10), (-0.08, -0.02), (0.0, -0.16)),
    *((0.08, -0.02), (0.19, -0.10), (0.15, 0.07)),
)
_FACE = 0.51  # how far down the square the face is centred


class _Canvas:
    """A transparent square with coordinates from 0 to 1."""

    def __init__(self, pixels: int) -> None:
        self.scale = pixels * _SUPERSAMPLING
        self.image = Image.new("RGBA", (self.scale, self.scale))
        self.draw = ImageDraw.Draw(self.image)

    def points(self, *points: tuple[float, float]) -> list[tuple[float, float]]:
        return [(x * self.scale, y * self.scale) for x, y in points]

    def circle(self, y: float, radius: float) -> list[tuple[float, float]]:
        return self.points((0.5 - radius, y - radius), (0.5 + radius, y + radius))

    def width(self, fraction: float) -> int:
        return max(1, round(fraction * self.scale))

    def finish(self) -> Image.Image:
        return self.image.reduce(_SUPERSAMPLING)


@lru_cache(maxsize=32)
def piece(which: Piece, pixels: int) -> Image.Image:
    edge, face, groove, gold = _DISCS[which.color]
    canvas = _Canvas(pixels)
    draw, line = canvas.draw, canvas.width(0.018)
    draw.ellipse(canvas.circle(_FACE + 0.07, 0.37), _SHADOW)
    draw.ellipse(canvas.circle(_FACE + 0.045, 0.36), edge)
    draw.ellipse(canvas.circle(_FACE, 0.36), face, edge, line)
    draw.ellipse(canvas.circle(_FACE, 0.285), None, gold if which.king else groove, line)
    if which.king:
        draw.polygon(canvas.points(*((0.5 + x, _FACE + y) for x, y in _CROWN)), gold)
        draw.rectangle(canvas.points((0.35, _FACE + 0.095), (0.65, _FACE + 0.14)), gold)
    else:
        draw.ellipse(canvas.circle(_FACE, 0.18), None, groove, line)
    return canvas.finish()


@lru_cache(maxsize=8)
def cross(pixels: int) -> Image.Image:
    """The mark of a captured piece."""
    canvas = _Canvas(pixels)
    for left, right in ((0.36, 0.64), (0.64, 0.36)):
        ends = canvas.points((left, _FACE - 0.14), (right, _FACE + 0.14))
        canvas.draw.line(ends, _CROSS, canvas.width(0.07))
    return canvas.finish()


@lru_cache(maxsize=8)
def ring(pixels: int) -> Image.Image:
    """The mark of the piece that must go on capturing."""
    canvas = _Canvas(pixels)
    canvas.draw.ellipse(canvas.circle(_FACE + 0.02, 0.45), None, _RING, canvas.width(0.07))
    return canvas.finish()


def faded(sprite: Image.Image) -> Image.Image:
    ghost = sprite.copy()
    ghost.putalpha(sprite.getchannel("A").point(lambda alpha: alpha * 2 // 5))
    return ghost
