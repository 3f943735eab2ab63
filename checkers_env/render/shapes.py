"""The few shapes that every picture is made of. Colours are #rrggbb or #rrggbbaa."""

from dataclasses import dataclass
from typing import NamedTuple

Point = tuple[float, float]


@dataclass(frozen=True)
class Disc:
    centre: Point
    radius: float
    color: str
    band: float | None = None  # if given, only this much inside the rim is painted


@dataclass(frozen=True)
class Polygon:
    corners: tuple[Point, ...]
    color: str


@dataclass(frozen=True)
class Line:
    """With round joints and flat ends."""

    points: tuple[Point, ...]
    color: str
    width: float


Shape = Disc | Polygon | Line


@dataclass(frozen=True)
class Sprite:
    """Shapes with coordinates from 0 to 1, on a square that is placed in pixels."""

    shapes: tuple[Shape, ...]
    corner: tuple[int, int]
    size: int
    opacity: float = 1.0


@dataclass(frozen=True)
class Tile:
    """A square of whole pixels."""

    corner: tuple[int, int]
    size: int
    color: str


@dataclass(frozen=True)
class Label:
    text: str
    foot: Point  # on the baseline: its middle, or its left end
    height: int
    color: str
    centred: bool = True


Mark = Sprite | Tile | Label


class Drawing(NamedTuple):
    """A square picture, back to front."""

    pixels: int
    title: str
    board: tuple[Mark, ...]  # the same for every position, so a painter may keep it
    position: tuple[Mark, ...]
