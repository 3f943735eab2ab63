"""A suite's figures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import product
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from checkers_env.engine.records import Array
from checkers_experiments.benchmark.rows import Row, select
from checkers_experiments.benchmark.summary import EXAM, PANEL, RATING, SuiteResult, measure_name
from checkers_experiments.plotting import look, new_figure, shorten
from checkers_experiments.training.budgets import BUDGETS

_SPENT = {
    "seconds": "Training time (seconds)",
    "steps": "Samples (self-play decisions)",
    "evaluations": "Network evaluations",
    "training_flops": "Training compute (FLOPs)",
}
_PLOTTED = (RATING, PANEL, f"{EXAM}moves_kept", f"{EXAM}wins_converted", f"{EXAM}draws_held")
_LOG_SCALE_FROM = 20  # the ratio of largest to smallest value
_TENS_ALONE_FROM = 300  # the same ratio, above which only powers of ten are labelled
_LABEL_LENGTH = 80
_MOST_MARKERS = 12  # on a line
_WIDTH = 9  # inches

Files = dict[str, bytes]  # a figure, by its kind of file


def draw_curves(result: SuiteResult) -> Files:
    """A row for each rule set: the panel score against time and against samples."""
    suite = result.suite
    units = list(dict.fromkeys(["seconds", "steps", BUDGETS[suite.budget_unit]]))
    with panels(result.algorithms, len(suite.variants), len(units)) as (figure, grid):
        for variant, row in zip(suite.variants, grid, strict=True):
            for unit, axes in zip(units, row, strict=True):
                _draw_curve(axes, result.algorithms, select(result.curves, variant=variant), unit)
            row[0].set_title(
                f"{shorten(variant)}, {result.search_name(suite.evaluation.sims[0])}", loc="left"
            )
            row[0].set_ylabel("Panel score")
        return as_files(figure)


def draw_metrics(result: SuiteResult) -> Files:
    """A plot for each rule set and logged metric, against what the budget counts."""
    plots = list(dict.fromkeys((row["variant"], row["metric"]) for row in result.metric_curves))
    columns = min(len(plots), 3)
    with panels(result.algorithms, -(-len(plots) // columns), columns, sharey=False) as (
        figure,
        grid,
    ):
        for (variant, metric), axes in zip(plots, grid.flat, strict=False):
            curves = select(result.metric_curves, variant=variant, metric=metric)
            _draw_curve(axes, result.algorithms, curves, BUDGETS[result.suite.budget_unit])
            axes.set_title(f"{shorten(variant, 36)}\n{shorten(metric, 36)}", loc="left")
        for axes in grid.flat[len(plots) :]:
            axes.set_visible(False)
        return as_files(figure)


def draw_profiles(result: SuiteResult) -> Files:
    """A row for each rule set, and a column for each number of simulations."""
    variants, searches = result.suite.variants, result.suite.evaluation.sims
    with panels(result.algorithms, len(variants), len(searches)) as (figure, grid):
        for (variant, sims), axes in zip(product(variants, searches), grid.flat, strict=True):
            rows = select(result.profiles, variant=variant, sims=sims)
            _draw_bands(axes, result.algorithms, rows, "threshold", "share")
            axes.set_title(f"{shorten(variant)}, {result.search_name(sims)}", loc="left")
            axes.set(xlim=(0, 1), ylim=(-0.02, 1.02), xlabel="Score against an opponent")
        for axes in grid[:, 0]:
            axes.set_ylabel("Share of scores above it")
        return as_files(figure)


def draw_scores(result: SuiteResult) -> Files:
    """A row for each rule set and number of simulations: each run as a dot, and the estimate."""
    names = result.algorithms
    measures = [name for name in _PLOTTED if select(result.summary, measure=name)]
    rows = [(v, sims) for v in result.suite.variants for sims in result.suite.evaluation.sims]
    labels = [shorten(name, _LABEL_LENGTH) for name in names]
    width = max(_WIDTH, 7.5 + 0.07 * max(map(len, labels)))
    with new_figure(width, 0.3 + len(rows) * (0.5 + 0.28 * len(names))) as figure:
        parts = figure.subplots(len(rows), len(measures), sharex="col", sharey=True, squeeze=False)
        for (variant, sims), row in zip(rows, parts, strict=True):
            for measure, axes in zip(measures, row, strict=True):
                wanted = {"variant": variant, "sims": sims, "measure": measure}
                summary, scores = select(result.summary, **wanted), select(result.scores, **wanted)
                _draw_estimates(axes, names, summary, scores)
            row[0].set_title(f"{shorten(variant)}, {result.search_name(sims)}", loc="left")
        for measure, axes in zip(measures, parts[-1], strict=True):
            axes.set_xlabel(measure_name(measure))
        parts[0, 0].set_yticks(range(len(names)), labels)
        parts[0, 0].set_ylim(len(names) - 0.4, -0.6)
        return as_files(figure)


@contextmanager
def panels(
    names: Sequence[str], rows: int, columns: int, sharey: bool | Literal["row"] = True
) -> Iterator[tuple[Figure, Array]]:
    """A grid of axes above a legend of these names."""
    labels = [shorten(name, _LABEL_LENGTH) for name in names]
    with new_figure(_WIDTH, 3.1 * rows, labels) as figure:
        yield figure, figure.subplots(rows, columns, sharey=sharey, squeeze=False)


def _draw_bands(axes: Axes, algorithms: list[str], points: list[Row], x: str, y: str) -> None:
    for index, name in enumerate(algorithms):
        draw_band(axes, index, select(points, algorithm=name), x, y)


def draw_band(axes: Axes, index: int, rows: list[Row], x: str, y: str) -> None:
    """The line and the interval of the legend's `index`-th name."""
    color, marker = look(index)
    columns = [[row[key] for row in rows] for key in (x, y, "low", "high")]
    places, values, low, high = np.array(columns, float)
    every = max(-(-len(rows) // _MOST_MARKERS), 1)
    axes.plot(places, values, color=color, marker=marker, markersize=3.5, markevery=every)
    axes.fill_between(places, low, high, color=color, alpha=0.18, linewidth=0)
    axes.grid(True)


def _draw_curve(axes: Axes, algorithms: list[str], curves: list[Row], unit: str) -> None:
    _draw_bands(axes, algorithms, curves, unit, "iqm")
    spending = [row[unit] for row in curves]
    if unit != "seconds" and spending and max(spending) > _LOG_SCALE_FROM * min(spending) > 0:
        axes.set_xscale("log")
        tick_logarithmic(axes.xaxis)
    else:
        axes.set_xlim(left=0)
        if unit != "seconds":
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel(_SPENT[unit])


def tick_logarithmic(axis: Axis) -> None:
    """As in 3M and 10M. Matplotlib's own labels are TeX, which our plots show as it is written."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > _TENS_ALONE_FROM * low else (1, 3)))
    axis.set_major_formatter(EngFormatter(sep=""))
    axis.set_minor_formatter(NullFormatter())


def _draw_estimates(axes: Axes, names: list[str], summary: list[Row], scores: list[Row]) -> None:
    for row in summary:
        place = names.index(row["algorithm"])
        color, _ = look(place)
        if row["low"] is not None:
            axes.barh(place, row["high"] - row["low"], 0.6, row["low"], color=color, alpha=0.25)
        axes.vlines(row["iqm"], place - 0.3, place + 0.3, color=color, linewidth=2)
        values = [run["value"] for run in select(scores, algorithm=row["algorithm"])]
        axes.plot(values, [place] * len(values), ".", color=color, markersize=4)
    axes.use_sticky_edges = False
    axes.locator_params("x", nbins=4)
    axes.grid(axis="x")


def as_files(figure: Figure) -> Files:
    files = {}
    for kind in ("png", "pdf"):
        figure.savefig(contents := BytesIO(), format=kind)
        files[kind] = contents.getvalue()
        figure.set_layout_engine("none")  # laying out takes most of the time, and once is enough
    return files
