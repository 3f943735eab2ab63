"""A position's picture, to show in a notebook or to save."""

from collections.abc import Callable, Iterable, Mapping
from io import BytesIO
from numbers import Real

from PIL import Image

from checkers_env.moves import Move
from checkers_env.render.drawing import draw_scene
from checkers_env.render.image import paint_image
from checkers_env.render.scene import Scene
from checkers_env.render.svg import paint_svg
from checkers_env.saving import file_kind, write_atomically
from checkers_env.text_files import FilePath

Arrows = Mapping[Move, float] | Mapping[str, float] | Iterable[Move | str] | Move | str


class Picture:
    """The result of `Board.picture`. Later moves on the board do not change it."""

    def __init__(
        self, scene: Scene, pixels: int, flipped: bool, arrows: Mapping[Move, float]
    ) -> None:
        self._drawing = draw_scene(scene, pixels, flipped, arrows)

    def svg(self) -> str:
        return paint_svg(self._drawing)

    def image(self) -> Image.Image:
        return paint_image(self._drawing)

    def png(self) -> bytes:
        self.image().save(contents := BytesIO(), "png")
        return contents.getvalue()

    def save(self, path: FilePath) -> None:
        """Save the picture as SVG or PNG, depending on the file's extension."""
        contents = self.svg().encode() if file_kind(path, "svg", "png") == "svg" else self.png()
        write_atomically(path, contents)

    def __repr__(self) -> str:
        return f"<Picture: {self._drawing.title}>"

    _repr_svg_, _repr_png_ = svg, png


def arrow_weights(arrows: Arrows, parse_move: Callable[[Move | str], Move]) -> dict[Move, float]:
    if isinstance(arrows, Move | str):
        arrows = [arrows]
    weights = {}
    for move, weight in (
        arrows if isinstance(arrows, Mapping) else dict.fromkeys(arrows, 1)
    ).items():
        if not isinstance(weight, Real) or not 0 <= float(weight) <= 1:
            raise ValueError(
                f"an arrow's weight must be from 0 to 1, and that of {move} is {weight!r}"
            )
        weights[parse_move(move)] = float(weight)
    return weights
