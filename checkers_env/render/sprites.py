"""What stands on a square, in fractions of that square."""

from functools import cache

from checkers_env.pieces import Piece
from checkers_env.render.shapes import Disc, Line, Polygon, Shape

_DISCS = {  # edge, face, groove, crown
    "black": ("#0e0e10", "#2f3035", "#54565e", "#f2c14e"),
    "white": ("#9c9181", "#fbf7ee", "#d3cab8", "#b9820f"),
}
_SHADOW, _CROSS, _RING = "#0000003c", "#c62f25", "#19a7e0"
_CROWN = (  # from the centre of the face
    *((-0.15, 0.07), (-0.19, -0.10), (-0.08, -0.02), (0.0, -0.16)),
    *((0.08, -0.02), (0.19, -0.10), (0.15, 0.07)),
)
_FACE = 0.51  # how far down the square the face is centred
_GROOVE = 0.018

# The marks of a captured piece, and of the piece that must go on capturing.
CROSS = tuple(
    Line(((left, _FACE - 0.14), (right, _FACE + 0.14)), _CROSS, 0.07)
    for left, right in ((0.36, 0.64), (0.64, 0.36))
)
RING = (Disc((0.5, _FACE + 0.02), 0.45, _RING, 0.07),)


@cache
def piece(which: Piece) -> tuple[Shape, ...]:
    edge, face, groove, gold = _DISCS[which.color]
    centre = 0.5, _FACE
    disc = (
        Disc((0.5, _FACE + 0.07), 0.37, _SHADOW),
        Disc((0.5, _FACE + 0.045), 0.36, edge),
        Disc(centre, 0.36, edge),
        Disc(centre, 0.36 - _GROOVE, face),
        Disc(centre, 0.285, gold if which.king else groove, _GROOVE),
    )
    if not which.king:
        return *disc, Disc(centre, 0.18, groove, _GROOVE)
    return (
        *disc,
        Polygon(tuple((0.5 + x, _FACE + y) for x, y in _CROWN), gold),
        Line(((0.35, _FACE + 0.118), (0.65, _FACE + 0.118)), gold, 0.045),
    )
