"""What all plots share. They need no display, and leave Matplotlib's own settings alone."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from checkers_env.saving import file_kind, replacing
from checkers_env.text_files import FilePath
from checkers_experiments.user_text import printable

FILE_KINDS = ("png", "svg", "pdf")

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}
_DOTS_PER_INCH, _SCREEN_DOTS_PER_INCH = 160, 96


class _Figure(Figure):
    """Keeps our style whenever it is saved, and shows in a notebook without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with mpl.rc_context(_STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(contents := BytesIO(), format="png")
        return contents.getvalue(), {"width": round(self.get_figwidth() * _SCREEN_DOTS_PER_INCH)}


@contextmanager
def new_figure(width: float, height: float, legend: Sequence[str] = ()) -> Iterator[Figure]:
    """Sizes are in inches. The `legend` names each `look` in turn, and adds to the height."""
    across = max(1, min(len(legend), int(13 * width) // (max(map(len, legend), default=0) + 8)))
    height += 0.22 * math.ceil(len(legend) / across)
    with mpl.rc_context(_STYLE):
        figure = _Figure((width, height), _DOTS_PER_INCH, layout="constrained")
        if legend:
            looks = map(look, range(len(legend)))
            keys = [Line2D([], [], color=color, marker=marker, ms=4) for color, marker in looks]
            figure.legend(keys, legend, loc="outside lower center", ncols=across)
        yield figure


def save_figure(figure: Figure, path: FilePath) -> None:
    kind = file_kind(path, *FILE_KINDS)
    with replacing(path) as file:
        figure.savefig(file, format=kind)


def look(index: int) -> tuple[str, str]:
    """The colour and the marker of a series."""
    return _COLORS[index % len(_COLORS)], _MARKERS[index % len(_MARKERS)]


def shorten(label: str, length: int = 48) -> str:
    """Keep both ends, where paths and options differ."""
    label, half = printable(label), length // 2
    return label if len(label) <= length else f"{label[: half - 1]}…{label[-half:]}"
