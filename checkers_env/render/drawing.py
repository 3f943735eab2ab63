"""The layout and the colours of a picture. SVG, PNG and GIF all paint what is decided here."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from string import ascii_lowercase
from typing import NamedTuple

from checkers_env.geometry import Cell, Geometry
from checkers_env.moves import Move
from checkers_env.options import whole_number
from checkers_env.pieces import Piece
from checkers_env.render import sprites
from checkers_env.render.scene import Scene
from checkers_env.render.shapes import Drawing, Label, Line, Mark, Polygon, Sprite, Tile
from checkers_env.rules import opposite

_PIXELS = 512
MIN_PIXELS, MAX_PIXELS = 128, 2048

_FRAME, _LIGHT, _DARK, _LABEL = "#33291f", "#efdfc0", "#a87c55", "#d9c7a5"
_PLAIN = "#d2b083"  # in place of the dark squares, where every square is played on
_VISITED, _ARROW = "#fad64678", "#0f6fc6"
_FADED = 0.4
_LETTER_WIDTH, _HALF_CAPITAL = 0.58, 0.36  # in heights of the type; the width errs on the wide side


class _Layout(NamedTuple):
    geometry: Geometry
    pixels: int
    flipped: bool

    @property
    def cell(self) -> int:
        return self.pixels * 7 // 8 // self.geometry.size

    @property
    def margin(self) -> int:
        return (self.pixels - self.cell * self.geometry.size) // 2

    def corner(self, cell: Cell) -> tuple[int, int]:
        row, column = (self.geometry.size - 1 - line for line in cell) if self.flipped else cell
        return self.margin + column * self.cell, self.margin + row * self.cell

    def corner_of(self, square: int) -> tuple[int, int]:
        return self.corner(self.geometry.cell(square))


def draw_scene(
    scene: Scene,
    pixels: int = _PIXELS,
    flipped: bool = False,
    arrows: Mapping[Move, float] | None = None,
) -> Drawing:
    """Black is at the top unless `flipped`. An arrow's weight is from 0 to 1."""
    pixels = whole_number("pixels", pixels, MIN_PIXELS, MAX_PIXELS)
    layout = _Layout(scene.rules.geometry, pixels, bool(flipped))
    lightest_first = sorted((arrows or {}).items(), key=lambda arrow: arrow[1])
    position = (
        *_contents(layout, scene),
        *(_arrow(layout, move, weight) for move, weight in lightest_first),
        _caption(layout, scene.caption),
    )
    return Drawing(pixels, scene.caption, _empty_board(layout), position)


@lru_cache(maxsize=8)
def _empty_board(layout: _Layout) -> tuple[Mark, ...]:
    geometry, pixels, cell, margin = layout.geometry, layout.pixels, layout.cell, layout.margin
    size, shades = geometry.size, (_LIGHT, _DARK if geometry.diagonal else _PLAIN)
    marks: list[Mark] = [Tile((0, 0), pixels, _FRAME)]
    for row in range(size):
        for column in range(size):
            marks.append(
                Tile(layout.corner((row, column)), cell, shades[geometry.is_dark(row, column)])
            )
    for line in range(size):
        x, y = (edge + cell / 2 for edge in layout.corner((line, line)))
        marks.append(_on_frame(str(size - line), margin / 2, y, pixels // 36))
        marks.append(_on_frame(ascii_lowercase[line], x, pixels - margin / 2, pixels // 36))
    for square in geometry.squares if geometry.diagonal else ():
        x, y = layout.corner_of(square)
        foot = x + cell / 28, y + cell / 5.3
        marks.append(Label(str(square), foot, cell // 5, _FRAME, centred=False))
    return tuple(marks)


def _contents(layout: _Layout, scene: Scene) -> Iterator[Mark]:
    at, cell = layout.corner_of, layout.cell
    path, taken = (scene.last_move.path, scene.last_move.captures) if scene.last_move else ((), ())
    for square in sorted(set(path)):
        yield Tile(at(square), cell, _VISITED)
    for square in scene.blockers:
        yield Sprite(sprites.piece(Piece(opposite(scene.turn))), at(square), cell, _FADED)
    for square in sorted({*taken, *scene.blockers}):
        yield Sprite(sprites.CROSS, at(square), cell)
    for square, piece in scene.pieces.items():
        yield Sprite(sprites.piece(piece), at(square), cell)
    if scene.jumper:
        yield Sprite(sprites.RING, at(scene.jumper), cell)


def _arrow(layout: _Layout, move: Move, weight: float) -> Sprite:
    """Through every landing square, on the smallest square sprite that holds them."""
    corners, cell = [layout.corner_of(square) for square in move.path], layout.cell
    left, top = map(min, zip(*corners, strict=True))
    size = cell + max(max(x - left, y - top) for x, y in corners)
    *stops, tip = (complex(x - left + cell / 2, y - top + cell / 2) / size for x, y in corners)
    width = (0.06 + 0.13 * math.sqrt(weight)) * cell / size
    ahead = (tip - stops[-1]) / abs(tip - stops[-1])
    length = 1.5 * width + 0.12 * cell / size
    neck, wing = tip - ahead * length, ahead * 0.6j * length
    shaft = Line(tuple((p.real, p.imag) for p in (*stops, neck + ahead * width / 4)), _ARROW, width)
    head = Polygon(tuple((p.real, p.imag) for p in (neck - wing, tip, neck + wing)), _ARROW)
    return Sprite((shaft, head), (left, top), size, 0.4 + 0.5 * weight)


def _caption(layout: _Layout, text: str) -> Label:
    """A caption that is too long omits the last move, which the picture shows anyway."""
    height = layout.pixels // 32
    if len(text) * height * _LETTER_WIDTH > layout.pixels:
        text = text.partition(" after ")[0]
    return _on_frame(text, layout.pixels / 2, layout.margin / 2, height)


def _on_frame(text: str, x: float, y: float, height: int) -> Label:
    return Label(text, (x, y + height * _HALF_CAPITAL), height, _LABEL)
