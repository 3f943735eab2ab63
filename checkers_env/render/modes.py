"""The render modes that the environments share."""

import sys
import time
import warnings

import numpy as np

from checkers_env.engine.records import Array
from checkers_env.options import unknown_name
from checkers_env.render.scene import Scene
from checkers_env.render.text import scene_text

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 2


def checked_mode(mode: str | None, known: tuple[str, ...] = RENDER_MODES) -> str | None:
    if mode is not None and mode not in known:
        raise ValueError(unknown_name("render_mode", str(mode), known))
    return mode


def warn_of_no_mode() -> None:
    warnings.warn(
        "render() has no effect, because the environment was created without a render_mode",
        stacklevel=3,
    )


def render_scene(scene: Scene, mode: str, fps: float = RENDER_FPS) -> str | Array | None:
    if mode == "rgb_array":
        from checkers_env.render.image import scene_image  # loads Pillow

        return np.array(scene_image(scene))
    if mode == "ansi":
        return scene_text(scene)
    print(scene_text(scene), end="\n\n", flush=True)
    if sys.stdout.isatty():  # someone is watching
        time.sleep(1 / fps)
    return None
