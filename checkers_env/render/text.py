"""A board as ASCII text."""

from string import ascii_lowercase

from checkers_env.render.scene import Scene


def scene_text(scene: Scene) -> str:
    """The position with Black at the top: b and w are men, B and W are kings.

    The jumping piece is in brackets, and x is a captured piece that still blocks.
    """
    size, geometry = scene.rules.size, scene.rules.geometry
    lines = []
    for row in range(size):
        squares = [geometry.square_at(row, column) for column in range(size)]
        line = f"{size - row:2} " + "".join(_cell(scene, square) for square in squares)
        if geometry.diagonal:  # moves are written in numbers, so say where those are
            first, *_, last = filter(None, squares)
            line += f"  {first:2}-{last}"
        lines.append(line.rstrip())
    return "\n".join([*lines, "    " + "  ".join(ascii_lowercase[:size]), scene.caption])


def _cell(scene: Scene, square: int | None) -> str:
    if square is None:
        return "   "
    if square not in scene.pieces:
        return " x " if square in scene.blockers else " . "
    color, king = scene.pieces[square]
    letter = color[0].upper() if king else color[0]
    return f"[{letter}]" if square == scene.jumper else f" {letter} "
