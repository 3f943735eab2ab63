"""A drawing as SVG. It has no ids and no styles, so any number can stand in one page."""

from collections.abc import Iterable
from html import escape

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


def paint_svg(drawing: Drawing) -> str:
    size = drawing.pixels
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size}" height="{size}" '
        f'viewBox="0 0 {size} {size}" role="img" font-family="Helvetica, Arial, sans-serif">',
        f"<title>{escape(drawing.title)}</title>",
        *map(_element, drawing.board + drawing.position),
        "</svg>\n",
    ]
    return "\n".join(lines)


def _element(part: Mark | Shape) -> str:
    match part:
        case Tile((x, y), size, color):
            place = f'x="{x}" y="{y}" width="{size}" height="{size}"'
            return f'<rect {place} {_paint("fill", color)} shape-rendering="crispEdges"/>'
        case Label(text, (x, y), height, color, centred):
            place = f'x="{x:.1f}" y="{y:.1f}"' + ' text-anchor="middle"' * centred
            style = f'font-size="{height}" {_paint("fill", color)}'
            return f"<text {place} {style}>{escape(text)}</text>"
        case Sprite(shapes, (x, y), size, opacity):
            style = f' opacity="{opacity:.3g}"' * (opacity < 1)
            inner = "".join(map(_element, shapes))
            return f'<g transform="translate({x} {y}) scale({size})"{style}>{inner}</g>'
        case Disc((x, y), radius, color, band):
            style = _stroke(color, band) if band else _paint("fill", color)
            middle = radius - (band or 0) / 2  # a stroke lies on both sides of its circle
            return f'<circle cx="{x:.4g}" cy="{y:.4g}" r="{middle:.4g}" {style}/>'
        case Polygon(corners, color):
            return f'<polygon points="{_points(corners)}" {_paint("fill", color)}/>'
        case Line(points, color, width):
            style = f'{_stroke(color, width)} stroke-linejoin="round"'
            return f'<polyline points="{_points(points)}" {style}/>'
    raise TypeError(f"cannot paint {part!r}")


def _paint(attribute: str, color: str) -> str:
    """SVG 1.1, which is what editors and converters read, has no alpha in its colours."""
    opaque, alpha = f'{attribute}="{color[:7]}"', color[7:]
    return f'{opaque} {attribute}-opacity="{int(alpha, 16) / 255:.3f}"' if alpha else opaque


def _stroke(color: str, width: float) -> str:
    return f'fill="none" {_paint("stroke", color)} stroke-width="{width:.4g}"'


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.4g},{y:.4g}" for x, y in points)
